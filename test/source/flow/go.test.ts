import { expect, test } from "vitest";
import { expectLeads } from "./leads.js";

const MODULE = { "go.mod": "module example.com/shop\n" };

test("net/http input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    ...MODULE,
    "main.go": `package main
import ("database/sql"; "encoding/json"; "fmt"; "html"; "html/template"; "net/http"; "os"; "os/exec"; "path/filepath"; "slices"; "strconv"; "strings")
var db *sql.DB
type Search struct { Name string; Page int }

func everything(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query().Get("q")
	db.Query("select * from t where a = '" + q + "'") @@sql
	db.QueryRowContext(r.Context(), fmt.Sprintf("select * from t where a = '%s'", r.FormValue("a"))) @@sql
	db.Query("select * from t where a = ?", q)
	page, _ := strconv.Atoi(q)
	db.Query(fmt.Sprintf("select * from t limit %v", page))
	var search Search
	json.NewDecoder(r.Body).Decode(&search)
	db.Exec("delete from t where a = " + search.Name) @@sql
	db.Exec(fmt.Sprint("delete from t where a = ", search.Page))
	var text strings.Builder
	text.WriteString("select * from t order by ")
	text.WriteString(q)
	db.Query(text.String()) @@sql
	exec.Command("sh", "-c", "ping " + q) @@command
	exec.Command("ping", q)
	os.ReadFile(filepath.Join("/srv", q)) @@path
	os.ReadFile(filepath.Join("/srv", filepath.Base(q)))
	http.Get(q) @@ssrf
	http.Get("https://api.example.com/" + q)
	http.Redirect(w, r, q, 302) @@redirect
	fmt.Fprintf(w, "<b>%s</b>", q) @@xss
	fmt.Fprintf(w, "<b>%s</b>", html.EscapeString(q))
	_ = template.HTML(q) @@xss
	if slices.Contains([]string{"a", "b"}, q) { db.Query("select * from t order by " + q) }
	if strings.Contains(q, "..") { return }
	os.Open(q)
}`,
  }));

test("Gin input is followed from its route, through an interface, into another package", async () => {
  const { leads } = await expectLeads({
    ...MODULE,
    "main.go": `package main
import ("github.com/gin-gonic/gin"; "example.com/shop/store")
type Server struct { users store.Users }
func (s *Server) find(c *gin.Context) { s.users.Named(c.Param("name")) }
func main() {
	s, r := &Server{}, gin.Default()
	r.GET("/users/:name", s.find)
}`,
    "store/users.go": `package store
import "gorm.io/gorm"
type Users interface { Named(name string) error }
type users struct { db *gorm.DB }
func (u *users) Named(name string) error {
	u.db.Where("name = ?", name)
	return u.db.Where("name = '" + name + "'").Error @@sql
}`,
  });
  expect(leads[0].route).toBe("GET /users/:name");
});

test("Go settings, hashes and random numbers are judged by what they are for", () =>
  expectLeads({
    "main.go": `package main
import ("crypto/md5"; "crypto/tls"; "math/rand")
const apiKey = "k9Qz71LmPx0aVb" @@secret
var config = tls.Config{InsecureSkipVerify: true} @@tls
func store(password string, page []byte) {
	md5.Sum([]byte(password)) @@hash
	md5.Sum(page)
	token := rand.Int63() @@random
	delay := rand.Intn(5)
}`,
  }));

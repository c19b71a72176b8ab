import { expect, test } from "vitest";
import { inspect } from "../../../src/source/inspect.js";
import { folder } from "../../support/harness.js";
import { expectLeads } from "./leads.js";

test("servlet input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    "Everything.java": `import java.io.*; import java.sql.Connection; import javax.servlet.http.*; import javax.xml.parsers.*;
class Everything extends HttpServlet {
  static final String API_KEY = "k9Qz71LmPx0aVb"; @@secret
  Connection db;
  void doGet(HttpServletRequest request, HttpServletResponse response) {
    String q = request.getParameter("q");
    db.createStatement().executeQuery("select * from t where a = '" + q + "'"); @@sql
    db.prepareStatement(String.format("select * from t where a = '%s'", q)); @@sql
    db.prepareStatement("select * from t where a = ?").setString(1, q);
    db.prepareStatement("select * from t limit " + Integer.parseInt(q));
    StringBuilder text = new StringBuilder("select * from t");
    text.append(" order by ").append(q);
    db.prepareStatement(text.toString()); @@sql
    Runtime.getRuntime().exec("ping " + q); @@command
    new ProcessBuilder("sh", "-c", q); @@command
    new ProcessBuilder("ping", q);
    try (var in = new FileInputStream(new File("/srv", q))) {} @@path
    new FileInputStream("/srv/" + new File(q).getName());
    new java.net.URL(q).openStream(); @@ssrf
    response.sendRedirect(q); @@redirect
    new ObjectInputStream(request.getInputStream()); @@deserialisation
    DocumentBuilderFactory factory = DocumentBuilderFactory.newInstance();
    factory.newDocumentBuilder().parse(request.getInputStream()); @@xxe
    factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
    factory.newDocumentBuilder().parse(request.getInputStream());
    response.getWriter().println("<b>" + q); @@xss
    response.getWriter().println("<b>" + Encode.forHtml(q));
    javax.crypto.Cipher.getInstance("DES"); @@cipher
    long token = new java.util.Random().nextLong(); @@random
    if (!"a".equals(q) && !"b".equals(q)) throw new IllegalArgumentException();
    Runtime.getRuntime().exec(q);
  }
}`,
  }));

test("Spring input is followed from its route, through an interface and an overload, and into templates", async () => {
  const { leads } = await expectLeads({
    "shop/Search.java": "package shop; @lombok.Data public class Search { String name; Long size; }",
    "shop/Users.java": "package shop; public interface Users { void find(Search search); }",
    "shop/JdbcUsers.java": `package shop;
import org.springframework.jdbc.core.JdbcTemplate;
class JdbcUsers implements Users {
  private JdbcTemplate jdbc;
  public void find(Search search) {
    jdbc.queryForList("select * from t limit " + search.getSize());
    find(search.getName(), 1);
  }
  void find(String name, int page) {
    jdbc.queryForList("select * from t where a = '" + name + "'"); @@sql
  }
}`,
    "shop/Pages.java": `package shop;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.*;
@Controller class Pages {
  private Users users;
  @PostMapping("/users")
  String find(@RequestBody Search search, String next, Principal user) {
    users.find(search);
    if (next == null) return "redirect:" + user.getName();
    return "redirect:" + next; @@redirect
  }
  @GetMapping("/hello")
  String hello(@RequestParam String name, Model model) {
    model.addAttribute("name", name);
    model.addAttribute("title", "Hello");
    return name.isEmpty() ? null : old(name, model);
  }
  String old(String name, Model model) {
    if (name.length() > 3) return "hello";
    return "legacy";
  }
}`,
    "templates/hello.html": `<p th:text="\${name}" th:utext="\${title}">\n<p th:utext="\${name}"> @@xss`,
    "WEB-INF/legacy.jsp": `<c:out value="\${name}"/>\n<p>\${name}</p> @@xss`,
  });
  expect(leads.find(({ flaw }) => flaw === "sql").route).toBe("POST /users");
});

test("a test that the build keeps apart has its symbols, and no summary", async () => {
  const text = `package shop;
/* A "cart" {
 */
class Cart {
  @Url({ "http://a/*", "}" }) void add(String name) throws Full {
    if (name.contains("}")) Store.save(name, '}'); // it's {
  }
  record Line(int count) {
    int twice() { return 2 * count; }
  }
}`;
  const files = { "src/main/java/shop/Cart.java": text, "src/test/java/shop/Cart.java": text };
  const dir = folder(files);
  const [own, apart] = await inspect({ dir, paths: Object.keys(files) });

  expect(JSON.parse(own.outline).symbols.map(({ name, line, endLine }) => `${name} ${line}-${endLine}`)).toEqual([
    "Cart 4-11",
    "Cart.add 5-7",
    "Cart.Line 8-10",
    "Line.twice 9-9",
  ]);
  expect(own.summary).toBeTruthy();
  expect([apart.summary, apart.ifImported, apart.cached]).toEqual([undefined, undefined, false]);
  expect([apart.outline, apart.links]).toEqual([own.outline, own.links]);
});

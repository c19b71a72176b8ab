import type { FlowTable, SinkRule } from "../../flow/table.js";
import { STAYS_IN_FOLDER } from "../idioms.js";

const SQL = "{database/sql,github.com/jmoiron/sqlx}.*";
const RUN_SQL = "{Query,QueryRow,Queryx,QueryRowx,Exec,MustExec,Prepare,Preparex,NamedExec,NamedQuery}";
const GORM = "{gorm.io/gorm,github.com/jinzhu/gorm}";
const MONGO = "go.mongodb.org/* gopkg.in/mgo* github.com/globalsign/mgo*";
const HTTP_CLIENT = "net/http{,.Client,.DefaultClient}";
const SHELL_FLAG = "-c /c /C -Command";
const JWT = "github.com/{golang-jwt/jwt,dgrijalva/jwt-go}";

const SINKS: SinkRule[] = [
  {
    flaw: "sql",
    calls: `{database/sql,github.com/jmoiron/sqlx}.{DB,Tx,Conn,Open,Connect}{,.Begin,.BeginTx}.${RUN_SQL}`,
  },
  { flaw: "sql", calls: `*.${RUN_SQL} *.{Raw,NewQuery,SQL}`, needs: "sql" },
  // These take a context or a destination first.
  { flaw: "sql", calls: `*.${RUN_SQL}{,Context} *.{Get,Select}`, arguments: [1], needs: "sql" },
  { flaw: "sql", calls: `database/sql.{DB,Tx,Conn,Open}.${RUN_SQL}Context`, arguments: [1] },
  { flaw: "sql", calls: `${SQL}.{Get,Select}Context`, arguments: [2], needs: "sql" },
  { flaw: "sql", calls: `${GORM}.*.{Raw,Exec,Order,Group,Table} ${GORM}.Expr` },
  {
    flaw: "sql",
    calls: "*.{Where,Or,Not,Having,Joins,Order,OrderBy,OrderExpr}",
    needs: "text",
    packages: `${GORM} xorm.io/* github.com/{Masterminds/squirrel,uptrace/bun,go-pg/pg*}`,
  },
  {
    flaw: "nosql",
    calls: "*.{Find,FindOne,DeleteOne,DeleteMany}",
    arguments: ["0.$where", "1.$where"],
    packages: MONGO,
  },
  { flaw: "command", calls: "os/exec.Command os.StartProcess syscall.Exec" },
  { flaw: "command", calls: "os/exec.Command", arguments: [2], when: { 1: SHELL_FLAG } },
  { flaw: "command", calls: "os/exec.CommandContext", arguments: [1] },
  { flaw: "command", calls: "os/exec.CommandContext", arguments: [3], when: { 2: SHELL_FLAG } },
  { flaw: "code", calls: "github.com/{robertkrimen/otto,dop251/goja}.*.{Run,RunString,Eval} plugin.Open" },
  { flaw: "template", calls: "{text,html}/template.*.Parse" },
  {
    flaw: "path",
    calls: `{os,io/ioutil}.{Open,OpenFile,Create,ReadFile,WriteFile,ReadDir,Remove,RemoveAll,Mkdir,MkdirAll}
      <context>.{File,FileAttachment,Attachment,SendFile,Download}`,
  },
  { flaw: "path", calls: "os.{Rename,Symlink}", arguments: [0, 1] },
  { flaw: "path", calls: "<context>.{SaveUploadedFile,SaveFile}", arguments: [1] },
  { flaw: "path", calls: "net/http.ServeFile", arguments: [2] },
  {
    flaw: "ssrf",
    calls: `${HTTP_CLIENT}.{Get,Head,Post,PostForm} github.com/go-resty/resty.*.R.{Get,Post,Put,Delete}`,
  },
  { flaw: "ssrf", calls: "net/http.NewRequest net.{Dial,DialTimeout}", arguments: [1] },
  { flaw: "ssrf", calls: "net/http.NewRequestWithContext", arguments: [2] },
  { flaw: "redirect", calls: "net/http.Redirect", arguments: [2] },
  { flaw: "redirect", calls: "<context>.Redirect", arguments: [0, 1] },
  { flaw: "redirect", calls: "<response>.Header.{Set,Add}", arguments: [1], when: { 0: "Location" } },
  { flaw: "xss", calls: "html/template.{HTML,JS,HTMLAttr}" },
  { flaw: "xss", calls: "<response>.{Write,WriteString} <context>.SendString", needs: "markup" },
  { flaw: "xss", calls: "<context>.{HTML,HTMLBlob}", arguments: [1], unless: { 2: "*" } },
  { flaw: "xss", calls: "<context>.{Data,Blob}", arguments: [2], when: { 1: "text/html*" } },
  { flaw: "xxe", calls: "github.com/lestrrat-go/libxml2*.{Parse,ParseString,ParseReader}", after: "*.XMLParseNoEnt" },
  { flaw: "ldap", calls: "*/ldap.NewSearchRequest", arguments: [6] },
  { flaw: "xpath", calls: "github.com/antchfx/{xml,html}query.{Find,FindOne,Query,QueryAll}", arguments: [1] },
];

export const table: FlowTable = {
  objects: {
    "<request>": "net/http.Request <context>.Request",
    "<response>": "net/http.ResponseWriter <context>.{Writer,Response}",
    "<context>": "github.com/{gin-gonic/gin.Context,labstack/echo.Context,gofiber/fiber.Ctx}",
  },
  plainTypes: "{u,}int{,8,16,32,64} float{32,64} bool error time.{Time,Duration} */uuid.UUID context.Context",
  sources: [
    {
      names: "<request>.{FormValue,PostFormValue,FormFile,Form,PostForm,MultipartForm,MultipartReader,PathValue,Body}",
    },
    { names: "<request>.{Header,Cookie,Cookies,Referer,UserAgent,BasicAuth} <request>.URL.{Query,RawQuery}" },
    { names: "<context>.{Param,Params,Query,Queries,QueryArray,QueryMap,QueryParam,QueryParams,QueryString,GetQuery}" },
    { names: "<context>.{DefaultQuery,PostForm,PostFormArray,DefaultPostForm,GetPostForm,FormValue,FormParams}" },
    { names: "<context>.{FormFile,MultipartForm,GetHeader,Cookie,Cookies,GetRawData,Body}" },
    { names: "<context>.{Bind*,ShouldBind*,MustBindWith,BodyParser,QueryParser,ParamsParser}" },
    { names: "github.com/{go-chi/chi.URLParam,gorilla/mux.Vars,julienschmidt/httprouter.Params.ByName}" },
    { names: `${SQL}.Scan`, shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    {
      names:
        "strconv.{Atoi,Parse*} len */uuid.{Parse,MustParse,FromString} time.Parse* net.ParseIP net/netip.ParseAddr",
    },
    { names: "encoding/hex.EncodeToString encoding/base64.*.EncodeToString" },
    {
      names:
        "html.EscapeString {html,text}/template.{HTML,JS}EscapeString github.com/microcosm-cc/bluemonday.*.Sanitize*",
      flaws: ["xss"],
    },
    { names: "{path,path/filepath}.{Base,Ext} github.com/cyphar/filepath-securejoin.SecureJoin", flaws: ["path"] },
    {
      names: "net/url.{QueryEscape,PathEscape} *.Encode",
      flaws: ["xss", "redirect", "ssrf", "sql", "command", "path"],
    },
    { names: "github.com/lib/pq.Quote{Identifier,Literal}", flaws: ["sql"] },
    { names: "*/ldap.EscapeFilter", flaws: ["ldap"] },
  ],
  // `mime/multipart` keeps only the last part of an uploaded file's name.
  safeMembers: [{ names: "*.Filename", flaws: ["path"] }, { names: "*.Size" }],
  checks: [
    { names: "*.{MatchString,Match}" },
    { names: `path/filepath.IsLocal io/fs.ValidPath ${STAYS_IN_FOLDER}`, flaws: ["path"] },
    { names: "strings.HasPrefix", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `string append fmt.{Sprint,Sprintln} {io,io/ioutil}.{ReadAll,LimitReader,NopCloser} bufio.New{Reader,Scanner}
    {strings,bytes}.{Join,Replace,ReplaceAll,ToLower,ToUpper,Title,Trim*,Split*,Fields,NewReader,NewBuffer,NewBufferString}
    {path,path/filepath}.{Join,Clean,Abs,Dir,FromSlash,ToSlash} net/url.{Parse,ParseRequestURI,QueryUnescape,PathUnescape}
    encoding/{json,xml}.{NewDecoder,Unmarshal} encoding/{base64.*,hex}.DecodeString html.UnescapeString *.ReplaceAllString`,
  formatters: "fmt.Sprintf",
  wrappers: "new",
  appenders: "{strings.Builder,bytes.Buffer}.{Write,WriteString}",
  settings: [
    { flaw: "tls", key: "InsecureSkipVerify", value: "true" },
    { flaw: "tls", calls: "golang.org/x/crypto/ssh.InsecureIgnoreHostKey" },
    { flaw: "token", calls: `${JWT}.*.SignedString`, key: "0", value: "*.UnsafeAllowNoneSignatureType" },
    { flaw: "cookie", key: "HttpOnly", value: "false" },
    { flaw: "cipher", calls: "crypto/{des.NewCipher,des.NewTripleDESCipher,rc4.NewCipher}" },
    { flaw: "secret", calls: `${JWT}.*.SignedString crypto/aes.NewCipher`, key: "0" },
    {
      flaw: "secret",
      calls: "github.com/{gorilla/sessions.NewCookieStore,gin-contrib/sessions/cookie.NewStore}",
      key: "0",
    },
    { flaw: "secret", calls: "crypto/hmac.New", key: "1" },
  ],
  fastHashes: "crypto/{md5,sha1,sha256,sha512}.{Sum,Sum256,Sum512,New.Write}",
  weakRandom: "math/rand{,.New}.{Int,Intn,IntN,Int31,Int31n,Int63,Int63n,Uint32,Uint64,Read}",
};

import type { FlowTable, SinkRule } from "../../flow/table.js";
import { anywhere, STAYS_IN_FOLDER, SUPPLIED, VIEW } from "../idioms.js";
import { BOUND, PLAIN_TYPES } from "./conventions.js";
import { RAZOR } from "./templates.js";

const FILE = anywhere("File");
const PATH = anywhere("Path");
const RESULTS = "{,Results.,TypedResults.}";
const SHELL = "{*/,}{sh,bash} cmd{,.exe} powershell{,.exe} pwsh";
const BUILDER = anywhere("StringBuilder");
const RESOLVES_ENTITIES = anywhere("XmlUrlResolver,DtdProcessing.Parse");

const SINKS: SinkRule[] = [
  {
    flaw: "sql",
    calls: "*{Sql,Sqlite,SQLite,Npgsql,Oracle,OleDb,Odbc}{Command,DataAdapter}",
    arguments: [0, "CommandText"],
  },
  { flaw: "sql", assigned: "*.CommandText" },
  { flaw: "sql", calls: "*.{FromSql,FromSqlRaw,SqlQuery,SqlQueryRaw,ExecuteSql{Raw,Command}{,Async},CreateSQLQuery}" },
  { flaw: "sql", calls: "*.{Query*,Execute*,CreateQuery}", needs: "sql" },
  { flaw: "nosql", calls: anywhere("BsonDocument.Parse,BsonJavaScript"), needs: "text" },
  { flaw: "command", calls: anywhere("Process.Start,ProcessStartInfo"), arguments: [0, "FileName"] },
  { flaw: "command", calls: anywhere("Process.Start,ProcessStartInfo"), arguments: [1], when: { 0: SHELL } },
  { flaw: "command", calls: anywhere("ProcessStartInfo"), arguments: ["Arguments"] },
  { flaw: "command", assigned: "*StartInfo.{FileName,Arguments}" },
  {
    flaw: "code",
    calls: `*CSharpScript.{EvaluateAsync,RunAsync,Create} *PowerShell*.AddScript ${anywhere("Type.GetType")}`,
  },
  { flaw: "template", calls: "*Razor.{RunCompile,Parse} *Handlebars.Compile" },
  { flaw: "template", calls: "*.CompileRenderStringAsync", arguments: [1] },
  {
    flaw: "path",
    calls: `${FILE}.{Open*,Read*,Write*,Append*,Create*,Delete} ${anywhere("FileStream,PhysicalFile,PhysicalFileResult")}
      ${anywhere("Directory")}.{Delete,GetFiles,GetDirectories,Enumerate*}`,
  },
  { flaw: "path", calls: `${FILE}.{Copy,Move}`, arguments: [0, 1] },
  { flaw: "path", calls: anywhere("StreamReader,StreamWriter"), needs: "text" },
  {
    flaw: "ssrf",
    calls: `*{HttpClient,.CreateClient}.{Get*Async,Post*Async,Put*Async,DeleteAsync} *WebRequest.Create{,Http}
      *WebClient.{Download*,OpenRead*,Upload*}`,
  },
  { flaw: "ssrf", calls: anywhere("HttpRequestMessage"), arguments: [1, "RequestUri"] },
  { flaw: "redirect", calls: `${RESULTS}Redirect{,Permanent,PreserveMethod} RedirectResult <response>.Redirect` },
  {
    flaw: "deserialisation",
    calls: "*{Binary,Soap,Los,ObjectState}Formatter.Deserialize *NetDataContractSerializer.{ReadObject,Deserialize}",
  },
  {
    flaw: "deserialisation",
    calls: "*JsonConvert.DeserializeObject",
    after: "*TypeNameHandling.{All,Auto,Objects,Arrays}",
  },
  { flaw: "xxe", calls: "*XmlDocument.{Load,LoadXml} *XmlReader.Create *XmlTextReader", after: RESOLVES_ENTITIES },
  { flaw: "xss", calls: `${RESULTS}{Content,Text}`, when: { 1: "text/html*" }, needs: "string" },
  { flaw: "xss", calls: "ContentResult", arguments: ["Content"], when: { ContentType: "text/html*" }, needs: "string" },
  {
    flaw: "xss",
    calls: `${anywhere("HtmlString,MarkupString,Html.Raw")} *.{AppendHtml,SetHtmlContent}`,
    needs: "string",
  },
  { flaw: "xss", calls: "<response>.{Write,WriteAsync}", needs: "markup" },
  { flaw: "regex", calls: anywhere("Regex") },
  { flaw: "ldap", calls: anywhere("DirectorySearcher"), arguments: [0, 1, "Filter"], needs: "text" },
  { flaw: "ldap", assigned: "*DirectorySearcher.Filter" },
  { flaw: "xpath", calls: "*.{SelectNodes,SelectSingleNode,XPathSelectElement*,XPathEvaluate}" },
];

export const table: FlowTable = {
  objects: {
    "<request>": "Request $Request HttpRequest {*HttpContext,Context,$context,$ctx}.Request",
    "<response>": "Response HttpResponse {*HttpContext,Context,$context,$ctx}.Response",
  },
  handlers: [
    { frameworks: "aspnetcore", inputs: "all" },
    { declaredBy: "*PageModel.On{Get,Post,Put,Delete}*", inputs: "all" },
  ],
  inputAnnotations: "From{Query,Body,Form,Route,Header}",
  supplied: `${SUPPLIED} From{,Keyed}Services`,
  plainTypes: anywhere([...PLAIN_TYPES, "FormattableString"].join(",")),
  sources: [
    {
      names: `<request>.{Query,QueryString,Form,Headers,Cookies,Body,RouteValues,ReadFormAsync,ReadFromJsonAsync} ?.${BOUND}`,
    },
    { names: "DbSet", shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    { names: "*.{Count,Any,IndexOf,GetHashCode,GetType}" },
    { names: "*.{HtmlEncode,JavaScriptStringEncode,Sanitize} *Encoder{,.Default}.Encode", flaws: ["xss"] },
    { names: `${PATH}.{GetFileName,GetFileNameWithoutExtension,GetExtension}`, flaws: ["path"] },
    { names: "*Regex.Escape", flaws: ["regex"] },
  ],
  safeMembers: [{ names: "*.{Length,Count}" }],
  checks: [
    { names: "*.{IsMatch,All} {int,long,Guid,Enum,DateTime}.TryParse" },
    { names: "*.IsLocalUrl", flaws: ["redirect"] },
    { names: STAYS_IN_FOLDER, flaws: ["path"] },
    { names: "*.StartsWith", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `{string,String}.{Concat,Join} *.Replace ${PATH}.{Combine,Join,GetFullPath} ${BUILDER}
    ${anywhere("Uri,StringReader,StreamReader,MemoryStream,Convert.{ToString,FromBase64String}")}
    *Encoding.*.{GetString,GetBytes} *.{UrlDecode,HtmlDecode,UnescapeDataString}
    *JsonSerializer.Deserialize{,Async} *JsonConvert.DeserializeObject`,
  formatters: "{string,String}.Format",
  wrappers: "Task.FromResult",
  mappers: "*.Select",
  mutators: "*.{Add,AddRange}",
  appenders: `${BUILDER}.{Append,AppendLine,AppendFormat}`,
  renders: [{ calls: VIEW, template: [0], context: [1] }],
  templates: [RAZOR],
  settings: [
    {
      flaw: "tls",
      key: "ServerCertificateCustomValidationCallback",
      value: "*.DangerousAcceptAnyServerCertificateValidator",
    },
    { flaw: "token", key: "RequireSignedTokens ValidateLifetime", value: "false" },
    { flaw: "cookie", key: "HttpOnly", value: "false" },
    { flaw: "cipher", key: "Mode", value: "*CipherMode.ECB" },
    { flaw: "cipher", calls: anywhere("{DES,TripleDES,RC2}{.Create,CryptoServiceProvider}") },
  ],
  fastHashes: "*{MD5,SHA1,SHA256,SHA512}*.{ComputeHash,HashData}",
  weakRandom: `${anywhere("Random")}{,.Shared}.Next*`,
};

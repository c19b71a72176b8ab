import type { FlowTable, SinkRule } from "../../flow/table.js";
import { anywhere, REDIRECT, STAYS_IN_FOLDER, SUPPLIED } from "../idioms.js";
import { BLADE, TWIG } from "./templates.js";

const DB = `${anywhere("DB")}{,.connection}`;
const MODEL = "Illuminate.{Database.Eloquent.Model,Foundation.Auth.User}";
const FINDS = "{find,findOrFail,first,firstOrFail,firstWhere,sole,all,get,paginate}";
const CONTROLLER = "Symfony.*Controller";
const HTTP = "Symfony.Component.HttpFoundation";
const VERBS = "{get,post,put,patch,delete,head}";
const ALLOWS_ENTITIES = "*LIBXML_{NOENT,DTDLOAD}";

const SINKS: SinkRule[] = [
  { flaw: "sql", calls: `mysql_query ${anywhere("PDO,mysqli,SQLite3")}.{query,exec,prepare,multi_query,querySingle}` },
  { flaw: "sql", calls: "mysqli_{query,multi_query,real_query,prepare,execute_query} sqlsrv_query", arguments: [1] },
  { flaw: "sql", calls: "pg_query", arguments: [0, 1] },
  { flaw: "sql", calls: `${DB}.{select,selectOne,scalar,insert,update,delete,statement,unprepared,raw}` },
  { flaw: "sql", calls: "*.{where,orWhere,select,having,orHaving,orderBy,groupBy,from}Raw" },
  {
    flaw: "sql",
    calls: "*.{createQuery,createNativeQuery,executeQuery,executeStatement,executeUpdate}",
    needs: "text",
  },
  { flaw: "sql", calls: "*.{query,exec,prepare,fetch*,get_results,get_row,get_var}", needs: "sql" },
  { flaw: "sql", calls: "*.{andWhere,andHaving} *QueryBuilder*.{where,orWhere,having}", needs: "text" },
  { flaw: "sql", calls: "*QueryBuilder*.{orderBy,addOrderBy,groupBy}" },
  { flaw: "command", calls: "exec system shell_exec passthru popen proc_open pcntl_exec" },
  { flaw: "command", calls: "*.Process.fromShellCommandline Illuminate.*.Process.{run,start}" },
  { flaw: "code", calls: "eval create_function call_user_func call_user_func_array *.ExpressionLanguage.evaluate" },
  { flaw: "template", calls: `${anywhere("Blade")}.{render,compileString} *.createTemplate` },
  {
    flaw: "path",
    calls: `require file file_{get,put}_contents fopen readfile unlink rmdir scandir opendir highlight_file show_source
      <response>.{download,file} ${HTTP}.BinaryFileResponse ${CONTROLLER}.file
      Illuminate.*.File.{get,put,delete,append,deleteDirectory}`,
  },
  { flaw: "path", calls: "copy rename", arguments: [0, 1] },
  { flaw: "path", calls: "move_uploaded_file", arguments: [1] },
  { flaw: "ssrf", calls: `curl_init fsockopen get_headers {${anywhere("Http")}*,GuzzleHttp.Client}.${VERBS}` },
  { flaw: "ssrf", calls: "{GuzzleHttp.Client*,*.HttpClientInterface,*.HttpClient.create}.request", arguments: [1] },
  { flaw: "ssrf", calls: "curl_setopt", arguments: [2], when: { 1: "*CURLOPT_URL" } },
  {
    flaw: "redirect",
    calls: `${REDIRECT} redirect {redirect,${anywhere("Redirect")}}.{to,away} ${HTTP}.RedirectResponse ${CONTROLLER}.redirect`,
  },
  { flaw: "deserialisation", calls: "unserialize", unless: { "1.allowed_classes": "false" } },
  { flaw: "xxe", calls: "simplexml_load_string", when: { 2: ALLOWS_ENTITIES } },
  { flaw: "xxe", calls: "*.loadXML", when: { 1: ALLOWS_ENTITIES } },
  { flaw: "xss", calls: "echo exit die printf Illuminate.Support.HtmlString", arguments: ["*"], needs: "string" },
  { flaw: "xss", calls: `<response> <response>.make ${HTTP}.Response Illuminate.Http.Response`, needs: "markup" },
  { flaw: "assignment", calls: "*.{forceFill,forceCreate}", when: { 0: "<request>.{all,input,post,except}" } },
  { flaw: "regex", calls: "preg_{match,match_all,replace,split}" },
  { flaw: "ldap", calls: "ldap_{search,list,read}", arguments: [2] },
  { flaw: "xpath", calls: `${anywhere("DOMXPath")}.{query,evaluate} *.xpath` },
];

export const table: FlowTable = {
  objects: {
    "<request>": `request $request $$request Request Illuminate.{Http.Request,Support.Facades.Request,Foundation.Http.FormRequest}
      ${HTTP}.Request ${HTTP}.RequestStack.get{Current,Main}Request Psr.Http.Message.ServerRequestInterface`,
    "<response>": "response Illuminate.Support.Facades.Response",
  },
  handlers: [
    { frameworks: "laravel", inputs: "all", returnsMarkup: true },
    { frameworks: "symfony", inputs: "path" },
  ],
  inputAnnotations: "Symfony.*.Map{QueryParameter,QueryString,RequestPayload}",
  supplied: SUPPLIED,
  plainTypes: "int float bool",
  sources: [
    { names: "?.$_{GET,POST,REQUEST,COOKIE} ?.$_FILES*.{name,full_path} filter_input" },
    { names: "?.$_SERVER.{HTTP_USER_AGENT,HTTP_REFERER,HTTP_X_*,QUERY_STRING,PHP_SELF,PATH_INFO}" },
    { names: "<request>.{input,get,query,post,string,str,all,only,except,collect,json,validate,validated,safe,route}" },
    { names: "<request>.{header,cookie,userAgent,segment,request,cookies,headers,getContent,getPayload,toArray}" },
    { names: "<request>.{getQueryParams,getParsedBody,getCookieParams,getHeaderLine} *.getClientOriginalName" },
    { names: `${MODEL}.${FINDS} Doctrine.*Repository.{find,findAll,findBy,findOneBy}`, shape: "stored" },
    { names: "{mysql,mysqli,pg}_fetch_{assoc,array,row,object} *.{fetch_assoc,fetchAll}", shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    { names: "*.{getInt,getBoolean,getDigits,getAlnum,getAlpha,getEnum,toInteger,count,has,getId,getKey}" },
    { names: "filter_input", when: { 2: "*FILTER_{VALIDATE_{INT,FLOAT,BOOL*,IP},SANITIZE_NUMBER_*}" } },
    { names: "filter_var", when: { 1: "*FILTER_{VALIDATE_{INT,FLOAT,BOOL*,IP},SANITIZE_NUMBER_*}" } },
    { names: "htmlspecialchars htmlentities strip_tags e json_encode *.{purify,sanitize}", flaws: ["xss"] },
    { names: "{mysql,mysqli}_real_escape_string pg_escape_* addslashes *.{quote,real_escape_string}", flaws: ["sql"] },
    { names: "escapeshellarg escapeshellcmd", flaws: ["command"] },
    { names: "basename", flaws: ["path"] },
    { names: "preg_quote", flaws: ["regex"] },
    { names: "ldap_escape", flaws: ["ldap"] },
  ],
  checks: [
    { names: "is_{numeric,int} ctype_{digit,alnum,alpha,xdigit} in_array array_key_exists preg_match filter_var" },
    { names: STAYS_IN_FOLDER, flaws: ["path"] },
    { names: "str_starts_with *.Str.startsWith", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `{,l,r}trim {,mb_}{strtolower,strtoupper,substr} ucfirst ucwords nl2br str_{replace,ireplace,pad} strtr strval
    preg_replace stripslashes {,raw}urldecode base64_decode json_decode html_entity_decode implode join explode filter_var
    array_{values,keys,filter,unique,slice,pop,shift} current reset end realpath dirname collect
    {base,storage,public,resource}_path Illuminate.Support.{Str.{of,lower,upper,limit,trim},Arr.{get,first,only,wrap}}`,
  formatters: "sprintf vsprintf",
  wrappers: "app resolve app.make Illuminate.Support.Facades.App.make optional tap array_merge",
  mutators: "*.push",
  finders: `${MODEL}.{${FINDS},query,newQuery,where*,with*,orderBy*,latest,create,firstOrNew,firstOrCreate}`,
  renders: [
    { calls: `view ${anywhere("View")}.make <response>.view *.{render,renderView}`, template: [0], context: [1] },
    { calls: "Symfony.*.Template", template: [0, "template"], context: [] },
  ],
  templates: [BLADE, TWIG],
  settings: [
    { flaw: "tls", calls: "curl_setopt", key: "2", value: "false 0", when: { 1: "*CURLOPT_SSL_VERIFY{PEER,HOST}" } },
    { flaw: "tls", key: "verify_peer verify_peer_name", value: "false" },
    { flaw: "tls", calls: "GuzzleHttp.Client", key: "0.verify", value: "false" },
    { flaw: "tls", calls: "*.withoutVerifying" },
    { flaw: "debug", calls: "ini_set", key: "1", value: "1 true On on", when: { 0: "display_errors" } },
    { flaw: "cookie", key: "http_only httponly cookie_httponly", value: "false" },
    { flaw: "escaping", calls: "Twig.Environment", key: "1.autoescape", value: "false" },
    { flaw: "cipher", calls: "openssl_encrypt", key: "1", value: "*{ecb,ECB}* {des,DES,rc4,RC4}*" },
    { flaw: "secret", calls: "openssl_{en,de}crypt hash_hmac", key: "2" },
    { flaw: "secret", calls: "Firebase.JWT.JWT.encode", key: "1" },
    { flaw: "secret", calls: `${anywhere("PDO,mysqli")} mysqli_connect`, key: "2" },
  ],
  fastHashes: "md5 sha1 hash crc32",
  weakRandom: "rand mt_rand uniqid str_shuffle lcg_value",
};

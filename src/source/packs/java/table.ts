import type { FlowTable, SinkRule } from "../../flow/table.js";
import { anywhere, REDIRECT, STAYS_IN_FOLDER, VIEW } from "../idioms.js";
import { PLAIN_TYPES } from "./declarations.js";
import { JSP, THYMELEAF } from "./templates.js";

const RUN_SQL = "{execute,executeQuery,executeUpdate,executeLargeUpdate,addBatch}";
const FILES = anywhere("Files");
const FILE = anywhere("File");
const XML_FACTORY = "*{DocumentBuilder,SAXParser,XMLInput,Transformer}Factory.new*";
const HARDENS_XML = "*.{setFeature,setAttribute,setProperty,setExpandEntityReferences,setEntityResolver}";
const BUILDER = anywhere("StringBuilder,StringBuffer");

const SINKS: SinkRule[] = [
  { flaw: "sql", calls: `{${anywhere("Statement")},*.createStatement}.${RUN_SQL} *.{prepareStatement,prepareCall}` },
  { flaw: "sql", calls: "*{Jdbc,jdbc}{Template,Operations}.{query*,update,batchUpdate,execute} *JdbcClient.sql" },
  { flaw: "sql", calls: "*.{createQuery,createNativeQuery,createSQLQuery,createSelectionQuery}", needs: "text" },
  { flaw: "sql", calls: `*.${RUN_SQL} *.{query,queryFor*,update,fetch,select,sql}`, needs: "sql" },
  { flaw: "nosql", calls: "org.bson.Document.parse com.mongodb.BasicDBObject.parse *.BasicQuery", needs: "text" },
  { flaw: "command", calls: `${anywhere("Runtime")}{,.getRuntime}.exec`, arguments: [0, "0.0"] },
  { flaw: "command", calls: `${anywhere("ProcessBuilder")}{,.command}`, arguments: [0, "0.0"] },
  { flaw: "command", calls: `${anywhere("ProcessBuilder")}{,.command}`, arguments: [2], when: { 1: "-c /c" } },
  { flaw: "command", calls: "*Runtime*.exec *ProcessBuilder{,.command}", arguments: ["0.2"], when: { "0.1": "-c /c" } },
  { flaw: "code", calls: "*{ScriptEngine,getEngineByName,MVEL}.eval *GroovyShell.{evaluate,parse} *Ognl.getValue" },
  { flaw: "code", calls: `*ExpressionParser.parseExpression ${anywhere("Class")}.forName *InitialContext.lookup` },
  { flaw: "template", calls: "*.Velocity{,Engine}.evaluate", arguments: [3] },
  { flaw: "template", calls: "freemarker.template.Template", arguments: [1] },
  {
    flaw: "path",
    calls: `${anywhere("FileInputStream,FileOutputStream,FileReader,FileWriter,RandomAccessFile,FileSystemResource")}
      ${FILES}.{read*,write*,delete*,new*,lines,list,createFile} *MultipartFile.transferTo
      *.FileUtils.{read*,write*,delete*,forceDelete,open*}`,
  },
  { flaw: "path", calls: `${FILES}.{copy,move} *.FileCopyUtils.copy *.FileUtils.copy*`, arguments: [1] },
  { flaw: "path", calls: `${FILE}.{delete,createNewFile,listFiles,renameTo}`, arguments: ["receiver"] },
  {
    flaw: "ssrf",
    calls: `${anywhere("URL")}.{openStream,openConnection} *.toURL.{openStream,openConnection}`,
    arguments: ["receiver"],
  },
  {
    flaw: "ssrf",
    calls: `*RestTemplate.{getFor*,postFor*,exchange,put,delete} *{WebClient,RestClient,HttpRequest}.*.uri
      *HttpRequest.newBuilder ${anywhere("HttpGet,HttpPost,HttpPut")} okhttp3.Request.Builder*.url *.Jsoup.connect`,
  },
  {
    flaw: "redirect",
    calls: `${REDIRECT} <response>.sendRedirect ${anywhere("RedirectView")} *.Response.{seeOther,temporaryRedirect}`,
  },
  { flaw: "redirect", calls: "<response>.{setHeader,addHeader}", arguments: [1], when: { 0: "Location" } },
  {
    flaw: "deserialisation",
    calls: `${anywhere("ObjectInputStream,XMLDecoder")} *XStream.fromXML *.SerializationUtils.deserialize`,
  },
  {
    flaw: "xxe",
    calls: "*{DocumentBuilder,SAXParser,XMLReader}.parse *.createXML{Stream,Event}Reader *Transformer.transform",
    after: XML_FACTORY,
    unlessAfter: HARDENS_XML,
  },
  {
    flaw: "xss",
    calls: "<response>.{getWriter,getOutputStream}.{print,println,printf,format,write,append}",
    needs: "string",
  },
  {
    flaw: "xss",
    calls: "*PrintWriter.{print,println,write} *ResponseEntity{.ok,*.body} *.Response.ok",
    needs: "markup",
  },
  { flaw: "regex", calls: `${anywhere("Pattern")}.{compile,matches}` },
  { flaw: "ldap", calls: "*{DirContext,LdapContext,LdapTemplate}.search", arguments: [1], needs: "text" },
  { flaw: "xpath", calls: "*XPath.{evaluate,compile}" },
];

export const table: FlowTable = {
  objects: {
    "<request>": anywhere("HttpServletRequest,ServletRequest,WebRequest,NativeWebRequest,ServerRequest"),
    "<response>": anywhere("HttpServletResponse,ServletResponse"),
  },
  handlers: [
    { frameworks: "spring", inputs: "all", returnsMarkup: true },
    { frameworks: "jax-rs", inputs: "all" },
  ],
  inputAnnotations: anywhere(
    "RequestParam,PathVariable,RequestBody,RequestHeader,RequestPart,CookieValue,{Query,Path,Form,Header,Cookie,Matrix}Param",
  ),
  supplied: `${anywhere("Model,ModelMap,BindingResult,Errors,Locale,Pageable,Context,Auth,Suspended,Value,Jwt")}
    *{Principal,Authentication,Session,Attribute,Attributes,Status,Builder,Exchange} ${anywhere("Current*")}`,
  plainTypes: anywhere(PLAIN_TYPES.join(",")),
  sources: [
    {
      names: "<request>.get{Parameter,ParameterValues,ParameterMap,ParameterNames,Header,Headers,Cookies,QueryString}",
    },
    { names: "<request>.{get{InputStream,Reader,Part,Parts,PathInfo},queryParam,pathVariable,param}" },
    { names: `${anywhere("ResultSet")}.getString org.springframework.data.*Repository.find*`, shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    { names: "*.{length,size,hashCode,isEmpty,getSize,indexOf,getClass}" },
    { names: "*.encodeForLDAP *LdapEncoder.filterEncode", flaws: ["ldap"] },
    {
      names:
        "*.{htmlEscape,escapeHtml,escapeHtml4,escapeXml*,encodeForHTML*,forHtml*} *.Jsoup.clean *.PolicyFactory.sanitize",
      flaws: ["xss"],
    },
    { names: `${FILE}.getName *.getFileName *.FilenameUtils.{getName,getBaseName}`, flaws: ["path"] },
  ],
  checks: [
    { names: "*.{matches,isNumeric,isAlphanumeric}" },
    { names: STAYS_IN_FOLDER, flaws: ["path"] },
    { names: "*.startsWith", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `${anywhere("String,File,URL,URI,StringReader,InputSource,StreamSource,ByteArrayInputStream,InputStreamReader")}
    ${anywhere("BufferedReader,BufferedInputStream")} ${BUILDER} {*.,}String.{valueOf,join} *.{replace,replaceAll,resolve,orElse}
    ${anywhere("Paths.get,Path.of,URI.create,URLDecoder.decode,Optional.{of,ofNullable},List.of,Arrays.asList")}
    *Base64*.{decode,decodeBase64} *.IOUtils.toString *.StringUtils.{trim*,strip*,lowerCase,defaultString,cleanPath}
    *ObjectMapper.{readValue,readTree}`,
  formatters: "{*.,}{String,MessageFormat}.format *.formatted",
  wrappers: "*Objects.requireNonNull",
  getters: "*{Map,List}.{get,getOrDefault}",
  mappers: "*.map",
  mutators: "*.{add,addAll,put,putAll,push,addAttribute}",
  appenders: `${BUILDER}.append`,
  renders: [{ calls: `${VIEW} ${anywhere("ModelAndView")}`, template: [0], context: [1] }],
  templates: [THYMELEAF, JSP],
  settings: [
    { flaw: "csrf", calls: "*.csrf.disable $csrf.disable", alongWith: ["*.formLogin"] },
    { flaw: "csrf", calls: "*.csrf", key: "0", value: "*.disable", alongWith: ["*.formLogin"] },
    { flaw: "tls", calls: `${anywhere("NoopHostnameVerifier,TrustAllStrategy")}` },
    {
      flaw: "tls",
      calls: "*.set{SSL,Default,}HostnameVerifier",
      key: "0",
      value: "*NoopHostnameVerifier.INSTANCE *.ALLOW_ALL*",
    },
    { flaw: "token", calls: "*Jwts.parser*.{parseClaimsJwt,parsePlaintextJwt,parseUnsecuredClaims,unsecured}" },
    { flaw: "cookie", calls: "*.{setHttpOnly,httpOnly}", key: "0", value: "false" },
    { flaw: "cipher", calls: "*Cipher.getInstance", key: "0", value: "AES AES/ECB* DES* RC2* RC4* Blowfish*" },
    { flaw: "hash", calls: "*NoOpPasswordEncoder.getInstance *{Md4,Md5,MessageDigest}PasswordEncoder" },
    { flaw: "secret", calls: "*DriverManager.getConnection", key: "2" },
    { flaw: "secret", calls: "*.Algorithm.HMAC* *.setSigningKey", key: "0" },
    { flaw: "secret", calls: "*Jwts.builder*.signWith", key: "1" },
  ],
  fastHashes: "*MessageDigest{,.getInstance}.{digest,update} *.DigestUtils.{md5*,sha1*,sha256*}",
  weakRandom: `${anywhere("Random,ThreadLocalRandom.current")}.next* ${anywhere("Math")}.random`,
};

import type { FlowTable, SinkRule } from "../../flow/table.js";
import { JINJA } from "../python/templates.js";
import { EJS, HANDLEBARS, PUG } from "./templates.js";

const FS = "{{node:,}fs{,.promises,/promises},fs-extra,graceful-fs}";
const PROCESS = "{node:,}child_process";
const VERBS = "{get,post,put,patch,delete,head,request}";
const MONGO = "mongodb mongoose monk nedb marsdb mongojs @nestjs/mongoose";
const FIND = "*.{find,findOne,findOneAnd*,updateOne,updateMany,deleteOne,deleteMany,remove,count,countDocuments}";
/** MongoDB's `update` takes a filter and a change. With one argument, or an encoding, it is a row's or a hash's. */
const UPDATE = {
  calls: "*.update",
  packages: MONGO,
  when: { 1: "*" },
  unless: { "1.where": "*", 1: "utf8 utf-8 hex base64" },
};

const SINKS: SinkRule[] = [
  {
    flaw: "sql",
    calls:
      "{mysql,mysql2,mysql2/promise,pg,mssql,mariadb,oracledb,sequelize}.*{query,execute} *.{sequelize,pool,connection,db}.query",
    arguments: [0],
    needs: "string",
  },
  {
    flaw: "sql",
    calls: "*.{query,execute,exec,run,all,get,each,prepare,any,one,many,none,oneOrNone,unsafe}",
    arguments: [0, "0.text", "0.sql"],
    needs: "sql",
  },
  {
    flaw: "sql",
    calls:
      "*.{$queryRawUnsafe,$executeRawUnsafe,whereRaw,orWhereRaw,havingRaw,orderByRaw,joinRaw,groupByRaw} {knex,drizzle-orm,@prisma/client}*.raw *.{knex,db,sql}.raw *{s,S}equelize*.literal",
  },
  { flaw: "sql", calls: "*.createQueryBuilder*.{where,andWhere,orWhere,having,orderBy}", needs: "text" },
  { flaw: "nosql", calls: FIND, arguments: [0, "0.*"], needs: "object", packages: MONGO, unless: { "0.where": "*" } },
  { flaw: "nosql", calls: FIND, arguments: ["0.$where"], packages: MONGO },
  { flaw: "nosql", ...UPDATE, arguments: [0, "0.*"], needs: "object" },
  { flaw: "nosql", ...UPDATE, arguments: ["0.$where"] },
  {
    flaw: "command",
    calls: `${PROCESS}.{exec,execSync,spawn,spawnSync,execFile,execFileSync,fork} shelljs.exec execa.{execaCommand,execaCommandSync,command}`,
  },
  {
    flaw: "command",
    calls: `${PROCESS}.{spawn,spawnSync,execFile,execFileSync}`,
    arguments: ["1.*"],
    when: { "2.shell": "true" },
  },
  {
    flaw: "command",
    calls: `${PROCESS}.{spawn,spawnSync,execFile,execFileSync}`,
    arguments: ["1.1"],
    when: { "1.0": "-c /c" },
  },
  {
    flaw: "code",
    calls:
      "eval require {node:,}vm.{runInContext,runInNewContext,runInThisContext,Script,compileFunction} vm2.*.run mathjs.{eval,evaluate} safe-eval notevil",
  },
  { flaw: "code", calls: "Function", arguments: ["*"] },
  {
    flaw: "template",
    calls:
      "{ejs,pug,jade,handlebars,mustache,dot}.{render,compile,template} nunjucks*.renderString {lodash,underscore}.template",
  },
  {
    flaw: "path",
    calls: `${FS}.{readFile,writeFile,appendFile,unlink,rm,rmdir,readdir,mkdir,open}{,Sync} ${FS}.create{Read,Write}Stream Bun.file *.mv`,
  },
  { flaw: "path", calls: `${FS}.{rename,copyFile,cp,copy,move}{,Sync}`, arguments: [0, 1] },
  { flaw: "path", calls: "<response>*.{sendFile,sendfile,download}", unless: { "1.root": "*" } },
  {
    flaw: "ssrf",
    calls: `fetch node-fetch {axios,axios.create,got,needle,superagent,request,request-promise,ky}{,.${VERBS}} undici.{fetch,request} @nestjs/axios.*.${VERBS}`,
    arguments: [0, "0.url", "0.uri"],
  },
  {
    flaw: "ssrf",
    calls: "{node:,}{http,https}.{get,request} {puppeteer,playwright}*.goto",
    arguments: [0, "0.host", "0.hostname"],
  },
  {
    flaw: "redirect",
    calls:
      "{<response>*,<context>,<context>.response,Response,next/server.NextResponse,next/navigation}.redirect <response>.location",
    arguments: [0, 1],
  },
  {
    flaw: "deserialisation",
    calls: "{node-serialize,serialize-to-js,funcster,cryo}.{unserialize,deserialize,deepDeserialize,parse}",
  },
  { flaw: "xxe", calls: "libxmljs{,2}.{parseXml,parseXmlString}", when: { "1.noent": "true" } },
  { flaw: "xss", calls: "<response>{,.status,.set,.header}.{send,write} <context>.html", needs: "string" },
  { flaw: "xss", calls: "<response>*.{send,end} Response next/server.NextResponse", needs: "markup" },
  { flaw: "xss", assigned: "<context>{,.response}.body", needs: "markup" },
  { flaw: "xss", assigned: "*.{innerHTML,outerHTML}", calls: "document.{write,writeln}", needs: "string" },
  { flaw: "redirect", calls: "<response>.{setHeader,set,header}", arguments: [1], when: { 0: "Location location" } },
  { flaw: "redirect", calls: "<response>.writeHead", arguments: ["1.Location", "1.location"], when: { 0: "30*" } },
  { flaw: "ldap", calls: "{ldapjs,ldapts}.*.search", arguments: ["1.filter"], needs: "text" },
  { flaw: "xpath", calls: "xpath.{select,select1,evaluate,parse,useNamespaces}" },
  { flaw: "regex", calls: "RegExp" },
];

export const table: FlowTable = {
  objects: {
    "<request>":
      "$req $request <context>.{req,request} express.Request fastify.FastifyRequest next.NextApiRequest next/server.NextRequest Request",
    "<response>": "$res $reply express.Response fastify.FastifyReply next.NextApiResponse",
    "<context>": "$ctx {koa,hono}.Context",
  },
  handlers: [
    { frameworks: "express fastify", objects: ["<request>", "<response>"] },
    { frameworks: "koa hono", objects: ["<context>"] },
    { frameworks: "next nextjs", objects: ["<request>"] },
    { frameworks: "nextjs-action", inputs: "all" },
    { frameworks: "trpc", objects: ["<procedure>"] },
    { frameworks: "graphql", objects: ["<parent>", "<arguments>"] },
  ],
  inputAnnotations:
    "@nestjs/common.{Body,Query,Param,Headers,UploadedFile} @nestjs/graphql.Args routing-controllers.{Body,Param,QueryParam}",
  plainTypes: "number boolean bigint Date @nestjs/common.Parse{Int,Float,Bool,UUID,Enum}Pipe",
  sources: [
    {
      names:
        "<request>.{params,param,headers,header,get,cookies,url,originalUrl,path,file,files,nextUrl,searchParams,text,formData,parseBody,queries,on,rawBody}",
    },
    {
      names:
        "<context>.{params,headers,get,url,path,querystring} <procedure>.input <arguments>.* $.{params,searchParams}",
    },
    { names: "<request>.query <context>.query", shape: "nested" },
    { names: "<request>.{body,json,payload}", shape: "document" },
    { names: "{window.,document.,}location.{hash,search} document.{URL,referrer}" },
    {
      names: "*.{findAll,findOne,findById,findByPk,findMany,findUnique,findFirst,toArray} {mongoose,sequelize}*.find",
      shape: "stored",
    },
  ],
  sinks: SINKS,
  sanitisers: [
    {
      names:
        "Number Number.* parseInt parseFloat Boolean BigInt Date Math.* *.{toFixed,toISOString,getTime,indexOf,ObjectId}",
    },
    {
      names:
        "escape-html {he,html-entities}.{encode,escape} {lodash,underscore,validator}.escape {,isomorphic-}dompurify*.sanitize DOMPurify.sanitize sanitize-html xss",
      flaws: ["xss"],
    },
    { names: "encodeURIComponent {node:,}querystring.{stringify,escape}", flaws: ["xss", "redirect", "ssrf", "path"] },
    // A path that is resolved against the request's own address stays on its host.
    { names: "URL {node:,}url.URL", flaws: ["redirect", "ssrf"], when: { 0: "/*" } },
    { names: "{node:,}path.{basename,extname} sanitize-filename", flaws: ["path"] },
    { names: "shell-quote.quote shell-escape", flaws: ["command"] },
    {
      names:
        "{mysql,sqlstring,sequelize}*.{escape,escapeId} *.{connection,pool,db}.escape *.{escapeLiteral,escapeIdentifier} pg-format",
      flaws: ["sql"],
    },
    { names: "mongo-sanitize", flaws: ["nosql"] },
    { names: "escape-string-regexp *.escapeRegExp RegExp.escape", flaws: ["regex"] },
  ],
  safeMembers: [{ names: "*.length" }],
  checks: [
    {
      names:
        "*.{test,includes,has,hasOwnProperty} Object.hasOwn Number.{isInteger,isFinite} validator.is* uuid.validate",
    },
    { names: "URL {node:,}url.{URL,parse}", flaws: ["redirect", "ssrf"] },
    { names: "*.startsWith", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `String decodeURI decodeURIComponent unescape atob Buffer.{from,concat} URL URLSearchParams Object.{values,entries,keys,assign,fromEntries}
    Array.from *.{join,concat,replace,replaceAll,toString} {node:,}path.{resolve,normalize} {node:,}{url,querystring}.{parse,URL} qs.parse marked{,.parse,.marked}`,
  formatters: "{node:,}util.format sprintf-js.sprintf",
  wrappers:
    "JSON.parse structuredClone Object.freeze Promise.{resolve,all} {node:,}util.promisify express-async-handler",
  getters: "*.{get,getAll,at,pop,shift}",
  mappers: "*.{map,flatMap,forEach,then}",
  mutators: "*.{push,unshift,add,set,append}",
  renders: [
    {
      calls: "<response>*.{render,view} <context>.render ejs.renderFile nunjucks.render @nestjs/common.Render",
      template: [0],
      context: [1, "receiver.locals"],
    },
  ],
  templates: [EJS, PUG, HANDLEBARS, JINJA],
  settings: [
    { flaw: "tls", key: "rejectUnauthorized strictSSL", value: "false" },
    { flaw: "tls", key: "NODE_TLS_REJECT_UNAUTHORIZED", value: "0" },
    { flaw: "token", key: "ignoreExpiration", value: "true" },
    { flaw: "token", calls: "jsonwebtoken.verify express-jwt*", key: "2.algorithms", value: "none" },
    { flaw: "token", calls: "jwt-simple.decode", key: "2", value: "true" },
    { flaw: "cors", calls: "cors *.enableCors", when: { "0.origin": "true", "0.credentials": "true" } },
    { flaw: "csrf", key: "csrfPrevention", value: "false" },
    { flaw: "cookie", calls: "express-session", key: "0.cookie.httpOnly", value: "false" },
    { flaw: "cookie", calls: "cookie-session", key: "0.httpOnly", value: "false" },
    {
      flaw: "cookie",
      calls: "<response>*.cookie",
      when: { 0: "*{session,token,Token,auth,jwt}*" },
      unless: { 2: "*" },
    },
    { flaw: "cipher", calls: "{node:,}crypto.createCipher{,iv}", key: "0", value: "des des-* rc2* rc4* bf* *-ecb" },
    { flaw: "secret", calls: "bcrypt{,js}.hash{,Sync} argon2.hash", key: "0" },
    { flaw: "escaping", key: "autoescape", value: "false" },
    {
      flaw: "secret",
      calls:
        "jsonwebtoken.{sign,verify} jwt-simple.{encode,decode} {node:,}crypto.{createHmac,createCipher,createCipheriv}",
      key: "1",
    },
    { flaw: "secret", calls: "cookie-parser", key: "0" },
  ],
  fastHashes: "{node:,}crypto.createHash.update md5 sha1 js-md5 crypto-js.{MD5,SHA1,SHA256}",
  weakRandom: "Math.random",
};

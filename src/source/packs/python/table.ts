import type { FlowTable } from "../../flow/table.js";
import { STAYS_IN_FOLDER } from "../idioms.js";
import { CONNECTION, SINKS, VERBS } from "./sinks.js";
import { JINJA, MAKO } from "./templates.js";

const STAR = "\\*";

export const table: FlowTable = {
  objects: {
    "<request>": `{flask,quart,bottle,connexion,cherrypy}.request flask.globals.request $request $req $self.request
      {django,rest_framework,tornado,aiohttp}.*.request {fastapi,starlette.requests,aiohttp.web,rest_framework.request,sanic}.Request
      django.http.{request.,}HttpRequest`,
  },
  handlers: [
    {
      frameworks: "flask",
      declaredBy: `{flask,quart}.{Flask,Quart,Blueprint}.{route,${VERBS}} bottle.{Bottle.,}{route,${VERBS}}`,
      inputs: "path",
      slashFreePaths: true,
      returnsMarkup: true,
    },
    {
      frameworks: "fastapi connexion",
      declaredBy: `fastapi.{FastAPI,APIRouter}.{api_route,${VERBS}}`,
      inputs: "all",
      slashFreePaths: true,
      returnsMarkupWith: "{fastapi,starlette}.responses.HTMLResponse",
    },
    { declaredBy: "cherrypy.expose", inputs: "all", returnsMarkup: true },
    { declaredBy: "flask_socketio.SocketIO.{on,event}", inputs: "all" },
    { declaredBy: `sanic.{Sanic,Blueprint}.{route,${VERBS}}`, objects: ["<request>"], inputs: "path" },
    { frameworks: "django", objects: ["<request>"], inputs: "path" },
    { frameworks: "django-ninja", objects: ["<request>"], inputs: "all" },
    { frameworks: "aiohttp", objects: ["<request>"] },
    {
      declaredBy: `tornado.web.RequestHandler.${VERBS} {flask_restful,flask_restx,flask_restplus}.Resource.${VERBS}`,
      inputs: "all",
    },
    { declaredBy: "graphene.*.{resolve_*,mutate} strawberry.{field,mutation}", objects: [], inputs: "all" },
  ],
  inputAnnotations: "fastapi.{Query,Header,Cookie,Form,Body}",
  supplied: "fastapi.{params.,}{Depends,Security,BackgroundTasks,Response,WebSocket} sqlalchemy.* sqlmodel.Session",
  plainTypes: `int float bool uuid.UUID datetime.* decimal.Decimal enum.* typing.Literal* pydantic.{conint,PositiveInt,UUID4}`,
  documentTypes: "dict list typing.{Any,Dict,List}",
  sources: [
    {
      names: "<request>.{args,form,values,files,cookies,headers,query_string,get_data,stream,view_args}",
    },
    { names: "<request>.{url,base_url,path,path_info,full_path,get_full_path,uri}", safeFor: ["redirect", "ssrf"] },
    // A redirect to the referrer sends the browser only to where it has just been.
    { names: "<request>.referrer", safeFor: ["redirect"] },
    { names: "<request>.{user_agent,authorization,matchdict,body_arguments,query_arguments}" },
    {
      names:
        "{django.views,rest_framework}.*.kwargs {fastapi,starlette.websockets}.WebSocket.receive_{text,bytes,json}",
    },
    { names: "<request>.{GET,POST,FILES,COOKIES,META,body,read,query_params,path_params}" },
    {
      names:
        "<request>.{query,match_info,post,text,multipart,rel_url,forms,params,get_cookie,get_header,arguments,get_param}",
    },
    { names: "<request>.{json,get_json,json_body,data,media,get_media}", shape: "document" },
    { names: "tornado.*.get_{argument,arguments,query_argument,query_arguments,body_argument,body_arguments,cookie}" },
    {
      names:
        "flask_rest*.RequestParser.parse_args cgi.FieldStorage {http.server,BaseHTTPServer}.*.{path,headers,rfile}",
    },
    {
      names:
        "*.{fetchall,fetchone,fetchmany,fetchrow} *.objects *.Model.query *session.query django.shortcuts.get_object_or_404",
      shape: "stored",
    },
    { names: `${CONNECTION}.execute`, shape: "stored" },
    { names: "wtforms.*{String,Text,TextArea,Password,Hidden,File,Search}Field.data" },
    { names: "rest_framework.*Serializer.validated_data", shape: "document", safeFor: ["assignment"] },
    { names: "<template>.{get_flashed_messages,object,object_list,page_obj}", shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    {
      names:
        "int float bool len uuid.UUID decimal.Decimal *.{hexdigest,isoformat,strftime} flask.{url_for,jsonify} django.urls.reverse",
    },
    { names: "<request>.*.get", when: { type: "int float" } },
    {
      names:
        "{html,cgi,markupsafe,flask,jinja2,xml.sax.saxutils}.escape django.utils.html.{escape,conditional_escape,escapejs} {bleach,nh3}.clean tornado.escape.xhtml_escape",
      flaws: ["xss"],
    },
    { names: "{shlex,pipes}.quote shlex.join", flaws: ["command"] },
    {
      names:
        "os.path.basename werkzeug.{utils.,}secure_filename {flask,werkzeug.utils,werkzeug.security,django.utils._os}.safe_join django.utils.text.get_valid_filename",
      flaws: ["path"],
    },
    {
      names: "urllib.{parse.,}{quote,quote_plus,urlencode} django.utils.http.urlencode",
      flaws: ["xss", "redirect", "ssrf", "sql", "command"],
    },
    // What a file holds is the client's only if it uploaded the file, which matters where the content is run.
    {
      names: "open pathlib.*.{open,read_text,read_bytes}",
      flaws: ["sql", "nosql", "command", "path", "ssrf", "redirect", "xss", "regex"],
    },
    { names: "ldap.filter.{escape_filter_chars,filter_format} ldap3.*.escape_filter_chars", flaws: ["ldap"] },
    // A schema has chosen the keys.
    { names: "*.{model_dump,dict}", flaws: ["assignment"] },
    { names: "re.escape", flaws: ["regex"] },
    { names: "*.{escape_string,mogrify} psycopg*.sql.{Identifier,Literal}", flaws: ["sql"] },
  ],
  safeMembers: [
    { names: "pathlib.*.{name,stem,suffix}", flaws: ["path"] },
    // Django keeps only the last part of an uploaded file's name.
    { names: "<request>.FILES*.name", flaws: ["path"] },
    { names: "*.{cleaned_data,validated_data}", flaws: ["assignment"] },
  ],
  checks: [
    { names: "*.{isdigit,isdecimal,isnumeric,isalnum,isalpha,isidentifier,fullmatch} re.{compile.,}match" },
    { names: "django.utils.http.{url_has_allowed_host_and_scheme,is_safe_url}", flaws: ["redirect"] },
    { names: "{urllib.parse,urlparse}.{urlparse,urlsplit} werkzeug.urls.url_parse", flaws: ["redirect", "ssrf"] },
    { names: STAYS_IN_FOLDER, flaws: ["path"] },
    { names: "*.{startswith,is_relative_to}", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `str bytes bytearray repr unicode sorted reversed enumerate zip next iter map filter *.{join,replace,joinpath}
    os.path.{abspath,normpath,realpath,expanduser} pathlib.{Path,PurePath} base64.* binascii.* codecs.{decode,encode} zlib.decompress
    bytes.fromhex urllib.{parse.,}{unquote,unquote_plus,urljoin,urlparse,urlsplit,parse_qs,parse_qsl} urllib{.request,2}.Request
    {io.,StringIO.}{BytesIO,StringIO} compile string.Template {jose.,}jwt.{get_unverified_header,get_unverified_claims} tarfile.open re.sub html.unescape textwrap.dedent shlex.split markdown.markdown
    *.get_template`,
  formatters: "*.{format,%,format_map} string.Template.{substitute,safe_substitute}",
  wrappers:
    "list tuple set dict copy.{copy,deepcopy} {json,ujson,orjson}.{loads,load} ast.literal_eval yaml.safe_load tornado.escape.json_decode",
  invokers:
    "asyncio.to_thread *.run_in_threadpool *{Executor,executor}.submit fastapi.{Depends,BackgroundTasks.add_task} *.delay",
  getters: "*.{get,getlist,pop,items,values}",
  mutators: "*.{append,extend,insert,add,setdefault}",
  mergers: "*.update",
  renders: [
    {
      calls:
        "{flask,quart}.{render_template,stream_template} flask.templating.render_template bottle.{template,view,jinja2_template} tornado.*.render",
      template: [0],
      context: ["named"],
    },
    {
      calls: "django.shortcuts.render django.template.response.TemplateResponse",
      template: [1, "template_name"],
      context: [2, "context"],
    },
    {
      calls: "django.template.loader.render_to_string django.shortcuts.render_to_response",
      template: [0],
      context: [1, "context"],
    },
    {
      calls: "*.TemplateResponse aiohttp_jinja2.{render_template,template}",
      template: [0, 1, "name"],
      context: [1, 2, "context"],
    },
    { calls: "*.get_template.render", template: ["receiver"], context: [0, "named"] },
  ],
  viewClasses: { template: "template_name", context: "get_context_data" },
  templates: [JINJA, MAKO],
  settings: [
    { flaw: "debug", key: "DEBUG", value: "True" },
    {
      flaw: "debug",
      calls: "*.run *.run_simple aiohttp.web.Application tornado.web.Application fastapi.FastAPI starlette.*.Starlette",
      key: "debug",
      value: "True",
    },
    { flaw: "debug", calls: "werkzeug.debug.DebuggedApplication", key: "evalex", value: "True" },
    { flaw: "debug", calls: "bottle.debug", key: "0", value: "True" },
    { flaw: "debug", key: "{flask,quart}.*.debug", value: "True" },
    { flaw: "tls", calls: "{requests,httpx}.*", key: "verify", value: "False" },
    { flaw: "tls", calls: "aiohttp.*", key: "ssl", value: "False" },
    { flaw: "tls", key: "verify_ssl validate_cert", value: "False" },
    { flaw: "tls", key: "verify_mode cert_reqs", value: "{ssl.,}CERT_NONE" },
    { flaw: "tls", calls: "ssl._create_unverified_context paramiko.{client.,}AutoAddPolicy" },
    { flaw: "tls", key: "requests.{Session,session}.verify", value: "False" },
    {
      flaw: "cors",
      calls: "flask_cors.{CORS,cross_origin}",
      key: "supports_credentials",
      value: "True",
      unless: { origins: "*", resources: "*" },
    },
    { flaw: "cors", calls: "flask_cors.{CORS,cross_origin}", when: { supports_credentials: "True", origins: STAR } },
    { flaw: "cors", calls: "*.add_middleware", when: { allow_credentials: "True", allow_origins: STAR } },
    {
      flaw: "cors",
      key: "CORS_ALLOW_ALL_ORIGINS CORS_ORIGIN_ALLOW_ALL",
      value: "True",
      alongWith: ["CORS_ALLOW_CREDENTIALS"],
    },
    { flaw: "csrf", key: "WTF_CSRF_ENABLED WTF_CSRF_CHECK_DEFAULT xsrf_cookies", value: "False" },
    {
      flaw: "csrf",
      key: "MIDDLEWARE MIDDLEWARE_CLASSES",
      value: "django.contrib.sessions.middleware.SessionMiddleware",
      without: "*{Csrf,CSRF}*",
    },
    // A view that only other servers call has no use for the check. One that acts for a signed-in browser has.
    {
      flaw: "csrf",
      calls: "django.views.decorators.csrf.csrf_exempt flask_wtf.*.exempt",
      alongWith: [
        "*.login_required <request>.{user,session,COOKIES} flask.session flask_login.current_user",
        "*.{save,delete,create,update,commit}",
      ],
    },
    { flaw: "token", calls: "{jose.,}jwt.decode", key: "verify", value: "False" },
    { flaw: "token", key: "verify_signature", value: "False" },
    { flaw: "token", calls: "{jose.,}jwt.decode", key: "algorithms", value: "none None" },
    { flaw: "cookie", key: "httponly SESSION_COOKIE_HTTPONLY", value: "False" },
    { flaw: "cookie", calls: "*.set_cookie", when: { 0: "*{session,token,auth,jwt}*" }, unless: { httponly: "*" } },
    {
      flaw: "cipher",
      calls:
        "Crypto*.Cipher.{DES,ARC2,ARC4,Blowfish,XOR}.new cryptography.*.{modes.ECB,algorithms.ARC4,algorithms.Blowfish}",
    },
    { flaw: "cipher", calls: "Crypto*.Cipher.AES.new", key: "1", value: "*.MODE_ECB" },
    {
      flaw: "secret",
      calls:
        "werkzeug.security.generate_password_hash django.*.make_password bcrypt.hashpw passlib.*.{hash,encrypt} *.set_password",
      key: "0",
    },
    { flaw: "secret", calls: "*.objects.{create_user,create_superuser}", key: "2" },
    { flaw: "secret", calls: "{smtplib,ftplib,imaplib}.*.login requests.auth.HTTP{Basic,Digest}Auth", key: "1" },
    { flaw: "secret", key: "SECRET_KEY JWT_SECRET JWT_SECRET_KEY SECURITY_PASSWORD_SALT {flask,quart}.*.secret_key" },
    { flaw: "escaping", key: "autoescape", value: "False" },
    { flaw: "entities", key: "resolve_entities", value: "True" },
    {
      flaw: "entities",
      calls: "lxml.etree.XMLParser",
      when: { load_dtd: "True", no_network: "False" },
      unless: { resolve_entities: "*" },
    },
    { flaw: "entities", calls: "*.setFeature", when: { 0: "*feature_external_ges", 1: "True" } },
    { flaw: "secret", calls: "{jose.,}jwt.{encode,decode}", key: "1" },
    {
      flaw: "secret",
      calls: "cryptography.fernet.Fernet hmac.new Crypto*.Cipher.*.new itsdangerous.*{Serializer,Signer}",
      key: "0",
    },
  ],
  fastHashes:
    "hashlib.{md5,sha1,sha224,sha256,sha384,sha512,new}{,.update} Crypto*.Hash.{MD5,SHA,SHA1,SHA256}.new{,.update}",
  weakRandom: "{numpy.,}random.{random,randint,randrange,choice,choices,sample,getrandbits,randbytes}",
};

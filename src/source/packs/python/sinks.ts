// The calls in Python that input must not reach.
import type { SinkRule } from "../../flow/table.js";

export const VERBS = "{get,post,put,patch,delete,head,options}";
export const CONNECTION = "*{cursor,Cursor,conn,connect,connection,Connection,db,database,session,Session,engine,pool}";
const RUN_SQL = "{execute,executemany,executescript,exec_driver_sql,execute_sql}";
const SUBPROCESS = "subprocess.{run,call,check_call,check_output,Popen}";
const HTTP_CLIENT = "{requests,requests.{Session,session},httpx,httpx.{Client,AsyncClient},aiohttp.ClientSession}";
const MONGO = "{pymongo,motor,flask_pymongo,mongoengine,montydb}*";
const FIND = "*.{find,find_one,find_one_and_*,delete_one,delete_many,update_one,update_many,count_documents}";

export const SINKS: SinkRule[] = [
  { flaw: "sql", calls: `${CONNECTION}.${RUN_SQL}`, arguments: [0, "sql", "query", "statement"] },
  {
    flaw: "sql",
    calls: `*.${RUN_SQL} *.{query,fetch,fetchrow,fetchval,fetch_all,fetch_one,exec,sql}`,
    arguments: [0, "query"],
    needs: "sql",
  },
  {
    flaw: "sql",
    calls: "sqlalchemy.*{text,literal_column} sqlmodel.text *SQLAlchemy.text django.*.RawSQL *.objects*.raw",
  },
  { flaw: "sql", calls: "pandas.{read_sql,read_sql_query} peewee.SQL psycopg*.sql.SQL" },
  { flaw: "sql", calls: "*.objects*.extra", arguments: ["where.*", "select.*", "tables.*", "order_by.*"] },
  { flaw: "sql", calls: "*.query*.{filter,having,order_by,from_statement}", needs: "text" },
  { flaw: "nosql", calls: FIND, arguments: [0, "0.*"], needs: "object", packages: MONGO },
  { flaw: "nosql", calls: FIND, arguments: ["0.$where"], packages: MONGO },
  { flaw: "nosql", calls: `${MONGO}.aggregate`, needs: "object" },
  { flaw: "ldap", calls: "ldap.*.{search,search_s,search_st,search_ext,search_ext_s}", arguments: [2, "filterstr"] },
  { flaw: "ldap", calls: "ldap3.Connection.search", arguments: [1, "search_filter"] },
  {
    flaw: "xpath",
    calls: "*.xpath lxml.etree.XPath {lxml,xml,defusedxml}.*.{find,findall,findtext,iterfind}",
    needs: "text",
  },
  { flaw: "assignment", calls: "*.objects*.{create,update,update_or_create,get_or_create}", arguments: ["**"] },
  { flaw: "assignment", calls: "{django.db,flask_sqlalchemy,peewee}*.Model.<new>", arguments: ["**"] },
  { flaw: "assignment", calls: "*.query*.update *.__dict__.update", needs: "object" },
  { flaw: "assignment", calls: "setattr", arguments: [1] },
  {
    flaw: "command",
    calls: "os.{system,popen,popen2,popen3} subprocess.{getoutput,getstatusoutput} commands.getoutput",
  },
  { flaw: "command", calls: "asyncio.{subprocess.,}create_subprocess_shell pexpect.{run,spawn} *.exec_command" },
  { flaw: "command", calls: SUBPROCESS, arguments: [0, "args", "0.0"] },
  { flaw: "command", calls: SUBPROCESS, arguments: ["0.2"], when: { "0.1": "-c /c" } },
  { flaw: "command", calls: "os.{execl,execlp,execv,execve,execvp} asyncio.create_subprocess_exec" },
  {
    flaw: "code",
    calls:
      "{builtins.,}{eval,exec} execfile PIL.ImageMath.eval pandas.eval runpy.{run_path,run_module} importlib.import_module __import__",
  },
  {
    flaw: "template",
    calls:
      "flask.{templating.,}render_template_string quart.render_template_string jinja2.*.from_string *.jinja_env.from_string",
    arguments: [0, "source"],
  },
  {
    flaw: "template",
    calls:
      "{jinja2,mako.template,django.template,tornado.template}.Template bottle.{template,SimpleTemplate} django.template.*.from_string",
  },
  {
    flaw: "path",
    calls:
      "{io.,codecs.,aiofiles.,os.,tarfile.,gzip.,}open zipfile.ZipFile flask.send_file {fastapi,starlette}.responses.FileResponse aiohttp.web.FileResponse",
    arguments: [0, "file", "path"],
  },
  {
    flaw: "path",
    calls:
      "os.{remove,unlink,rmdir,listdir,scandir,mkdir,makedirs,chmod} shutil.rmtree glob.glob flask.send_from_directory",
  },
  { flaw: "path", calls: "os.{rename,replace} shutil.{copy,copy2,copyfile,copytree,move}", arguments: [0, 1] },
  { flaw: "path", calls: "<request>.files*.save" },
  {
    flaw: "path",
    calls: "tarfile.*.{extract,extractall}",
    arguments: ["receiver"],
    unless: { filter: "*", members: "*" },
  },
  {
    flaw: "path",
    calls: "sanic.response.{file,file_stream} pyramid.response.FileResponse cherrypy.*.{serve_file,serve_download}",
  },
  {
    flaw: "path",
    calls: "*.{read_text,read_bytes,write_text,write_bytes} pathlib.*.{open,unlink,touch,glob,iterdir}",
    arguments: ["receiver"],
  },
  {
    flaw: "ssrf",
    calls: `${HTTP_CLIENT}.${VERBS} urllib{.request,2,}.{urlopen,urlretrieve} tornado.httpclient.*.fetch`,
    arguments: [0, "url"],
  },
  { flaw: "ssrf", calls: `${HTTP_CLIENT}.{request,stream} urllib3*.request aiohttp.request`, arguments: [1, "url"] },
  { flaw: "ssrf", calls: "socket.{create_connection,socket.connect}", arguments: ["0.0"] },
  { flaw: "redirect", assigned: "*.headers.{Location,location} django.http.*.Location" },
  { flaw: "ssrf", calls: "http.client.{HTTPConnection,HTTPSConnection} httplib2.Http.request" },
  {
    flaw: "redirect",
    calls:
      "{flask,quart,bottle,werkzeug.utils,django.shortcuts,sanic.response}.redirect tornado.*.redirect django.http.HttpResponse{,Permanent}Redirect",
    arguments: [0, "location"],
  },
  {
    flaw: "redirect",
    calls:
      "{fastapi,starlette}.responses.RedirectResponse {aiohttp.web,pyramid.httpexceptions,falcon}.HTTP{Found,SeeOther,TemporaryRedirect,MovedPermanently}",
    arguments: [0, "url", "location"],
  },
  {
    flaw: "deserialisation",
    calls:
      "{pickle,cPickle,_pickle,dill,cloudpickle,marshal}.{load,loads,Unpickler} jsonpickle.{decode,loads} joblib.load shelve.open pandas.read_pickle",
  },
  { flaw: "deserialisation", calls: "numpy.load", when: { allow_pickle: "True" } },
  { flaw: "deserialisation", calls: "torch.load", when: { weights_only: "False" } },
  {
    flaw: "deserialisation",
    calls: "yaml.{load,load_all,unsafe_load,unsafe_load_all,full_load}",
    unless: { 1: "*{Safe,Base}Loader", Loader: "*{Safe,Base}Loader" },
  },
  { flaw: "xxe", calls: "lxml.{etree,objectify}.{fromstring,XML,parse,iterparse}", unless: { 1: "*", parser: "*" } },
  {
    flaw: "xss",
    calls: "django.utils.{safestring,html}.{mark_safe,SafeString,format_html} {markupsafe,flask,jinja2}.Markup",
    needs: "string",
  },
  {
    flaw: "xss",
    calls: "django.http.{response.,}HttpResponse{,BadRequest,NotFound,Forbidden} flask.{make_response,Response}",
    needs: "string",
    unless: {
      content_type: "{application,image}/* text/{plain,csv}*",
      mimetype: "{application,image}/* text/{plain,csv}*",
    },
  },
  {
    flaw: "xss",
    calls: "{fastapi,starlette}.responses.HTMLResponse sanic.{response.,}html tornado.*.{write,finish}",
    arguments: [0, "content"],
    needs: "string",
  },
  {
    flaw: "xss",
    calls: "aiohttp.web.Response {fastapi,starlette}.{responses.,}Response",
    arguments: [0, "text", "body", "content"],
    needs: "markup",
  },
  { flaw: "xss", calls: "*.wfile.write django.http.*HttpResponse.write pyramid.response.Response", needs: "markup" },
  { flaw: "regex", calls: "re.{compile,match,search,fullmatch,findall,finditer,sub}" },
];

import { expect, test } from "vitest";
import { expectLeads } from "./leads.js";

test("Flask input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    "app.py": `
import os, re, shlex, subprocess, sqlite3, pickle, base64, yaml, requests
from lxml import etree
from pathlib import Path
from flask import Flask, request, redirect, abort, render_template_string, send_file, url_for
from markupsafe import escape
from werkzeug.utils import secure_filename
app = Flask(__name__)
COLUMNS = {"a": "name"}

@app.route("/<name>/<int:page>")
def everything(name, page):
    q = request.args["id"]
    c = sqlite3.connect("x").cursor()
    c.execute(f"select * from t where a = '{name}'") @@sql
    c.execute("select * from t where a = '%s'" % q) @@sql
    c.execute("select * from t where a = {}".format(request.form.get("size"))) @@sql
    c.execute("select * from t where a = ?", (q,))
    c.execute(f"select * from t limit {page} offset {int(q)}")
    c.execute("select * from t limit %d" % q)
    c.execute("select * from t limit " + str(request.args.get("n", type=int)))
    c.execute("select * from t order by " + COLUMNS[q] + COLUMNS.get(q, "id"))
    parts = ["a = 1"]
    parts.append("b = " + q)
    c.execute("select * from t where " + " and ".join(parts)) @@sql
    os.system("ping " + q) @@command
    os.system("ping " + shlex.quote(q))
    subprocess.run(["ping", q])
    subprocess.run(["sh", "-c", q]) @@command
    subprocess.check_output(f"ping {q}", shell=True) @@command
    eval(request.get_json()["sum"]) @@code
    render_template_string("<b>" + q) @@template
    render_template_string("<b>{{ q }}", q=q)
    send_file(os.path.join("/srv", q)) @@path
    (Path("/srv") / request.args["f"]).read_text() @@path
    open(os.path.join("/srv", secure_filename(q)))
    requests.get(q) @@ssrf
    requests.get("http://" + q + "/status") @@ssrf
    requests.get("https://api.example.com/" + q)
    redirect(q) @@redirect
    redirect("/users/" + q)
    redirect(url_for("home", q=q))
    pickle.loads(base64.b64decode(request.cookies["c"])) @@deserialisation
    yaml.load(request.data) @@deserialisation
    yaml.load(request.data, Loader=yaml.SafeLoader)
    etree.fromstring(request.data) @@xxe
    re.search(q, "text") @@regex
    if page:
        return f"<p>{escape(q)}</p>"
    return f"<p>{q}</p>" @@xss

@app.route("/checked")
def checked():
    a, b, c, d = request.args["a"], request.args["b"], request.args["c"], request.args["d"]
    if a not in ("x", "y"):
        abort(400)
    os.system(a)
    if b.isalnum():
        os.system(b)
    else:
        os.system(b) @@command
    if not re.fullmatch("[a-z]+", c) or len(c) > 9:
        raise ValueError()
    os.system(c)
    if d:
        d = "fixed"
    os.system(d) @@command
    d = "fixed"
    os.system(d)
`,
  }));

test("input is followed through files, objects and recursion, and the trace runs from the route to the sink", async () => {
  const { leads, functions } = await expectLeads({
    "api.py": `
from fastapi import FastAPI, Depends
from pydantic import BaseModel
from store import queries
from store.queries import Search, run, nested
app = FastAPI()
class Item(BaseModel):
    name: str
    count: int
def account(): return "a"

@app.get("/find")
def find(name: str, limit: int, user: str = Depends(account)):
    queries.by_name(name)
    run(f"select * from t limit {limit} -- {user}")
    run(f"select * from t where a = '{name}'") @@sql

@app.post("/items")
def add(item: Item):
    run(f"select * from t limit {item.count}")
    Search(item.name, "id").go()
    Search("fixed", item.name).go()
    run("select * from " + nested(item.name, 3)) @@sql
`,
    "store/queries.py": `
from .db import cursor
def run(text):
    cursor.execute(text)
def by_name(name):
    cursor.execute("select * from t where name = '" + name + "'") @@sql
def nested(text, depth):
    return other(text, depth - 1) if depth else ""
def other(text, depth):
    return nested(text, depth) + text
class Search:
    def __init__(self, term, label):
        self.term = term
        self.label = label
    def go(self):
        cursor.execute(f"select * from t where a like '{self.term}'") @@sql
`,
    "store/db.py": "import psycopg2\ncursor = psycopg2.connect().cursor()\n",
  });
  const lead = leads.find(({ file, line }) => file === "store/queries.py" && line === 6);
  expect(lead.route).toBe("GET /find");
  expect(lead.trace.map(({ file, line, note }) => `${file}:${line} ${note}`)).toEqual([
    "api.py:12 the route GET /find",
    "api.py:13 input arrives in the parameter name",
    "api.py:14 is passed to by_name",
    "store/queries.py:6 is built into a string",
    "store/queries.py:6 reaches cursor.execute",
  ]);
  const add = functions.find(({ name }) => name === "add");
  expect(add).toMatchObject({ line: 19, endLine: 23, routes: [{ method: "POST", path: "/items" }] });
  expect(new Set(add.calls.map(({ to }) => functions[to].name))).toEqual(
    new Set(["run", "Search.constructor", "Search.go", "nested"]),
  );
});

test("Django, DRF, Tornado, Bottle and aiohttp have their own requests, and templates are sinks", () =>
  expectLeads({
    "views.py": `
import os
from django.shortcuts import render, redirect
from django.http import HttpResponse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import mark_safe
from rest_framework.views import APIView
from .models import Post
def page(request):
    q = request.GET.get("q")
    Post.objects.filter(title=q)
    Post.objects.raw("select * from p where t = %s", [q])
    Post.objects.raw(f"select * from p where t = '{q}'") @@sql
    mark_safe(q) @@xss
    HttpResponse(q, content_type="text/plain")
    if url_has_allowed_host_and_scheme(q, None):
        redirect(q)
    redirect(Post.objects.get(title=q).url)
    return render(request, "blog/page.html", {"q": q, "fixed": "<b>", "posts": Post.objects.all()})
class Api(APIView):
    def post(self, request):
        os.system(self.request.data["c"]) @@command
`,
    "templates/blog/page.html": `{{ q }} {{ fixed|safe }} {{ q|escape|safe }} {# {{ q|safe }} #}
{{ q|safe }} @@xss
{% autoescape off %}{{ request.GET.x }}{% endautoescape %} @@xss
{% for post in posts %}{{ post.id|safe }}{% include "blog/row.html" %}
{{ post.body|safe }}{% endfor %} @@xss`,
    "templates/blog/row.html": "{{ q | safe }} @@xss",
    "others.py": `
import os, tornado.web
from bottle import route, request as incoming
class Page(tornado.web.RequestHandler):
    def get(self, name):
        os.system(name) @@command
        self.write(self.get_argument("a")) @@xss
@route("/hello/<name>")
def hello(name, injected):
    os.system(injected)
    os.system(name) @@command
    os.system(incoming.forms.get("a")) @@command
async def handle(request):
    data = await request.post()
    os.system(data["a"]) @@command
`,
  }));

test("with escaping off, every output of a template is a sink", () =>
  expectLeads({
    "a.py": `
from aiohttp_jinja2 import template
@template("page.j2")
async def page(request):
    return {"name": request.query["name"], "title": "Hello"}
`,
    "setup.py": "import aiohttp_jinja2\naiohttp_jinja2.setup(app, autoescape=False) @@escaping",
    "templates/page.j2": "{{ title }}\n{{ name }} @@xss\n{{ name|e }}",
  }));

test("syntax alone settles secrets, settings, weak hashes and weak randomness", async () => {
  const { secrets } = await expectLeads({
    "settings.py": `
import os, hashlib, random, secrets, jwt, requests
from django.views.decorators.csrf import csrf_exempt
SECRET_KEY = "k3y-of-the-shop" @@secret
API_KEY = os.environ.get("API_KEY", "fallback-9f8e7d") @@secret
DB_PASSWORD = os.environ["DB_PASSWORD"]
PASSWORD_FIELD = "password"
LABELS = {"password": "Enter a password", "secret": "", "api_key": "<your key>", "auth_token": "AUTH_TOKEN"}
DEBUG = True @@debug
TESTING = True
app.run(debug=True) @@debug
app.run(debug=os.environ.get("DEBUG"))
requests.get("https://example.com", verify=False) @@tls
jwt.decode(text, options={"verify_signature": False}) @@token
def store(password, page):
    hashlib.md5(page.encode()).hexdigest()
    return hashlib.md5(password.encode()).hexdigest() @@hash
def pick(rows):
    row = random.choice(rows)
    session_token = secrets.token_hex()
    reset_token = "".join(random.choice("abc") for _ in range(9)) @@random
@csrf_exempt
def webhook(request):
    Event.objects.create()
@csrf_exempt
def rename(request): @@csrf
    request.user.save()
`,
  });
  expect(secrets.map(({ text }) => text)).toEqual(["k3y-of-the-shop", "fallback-9f8e7d"]);
});

import { test } from "vitest";
import { expectLeads } from "./leads.js";

test("Django's forms, class-based views, uploads and REST framework carry input", () =>
  expectLeads({
    "views.py": `
import os, json, subprocess, tarfile, urllib.request
from django.db import connection
from django.http import HttpResponse, HttpResponseRedirect, FileResponse
from django.shortcuts import redirect, render
from django.template import Template, Context, engines
from django.views import View
from rest_framework.views import APIView
from rest_framework.decorators import api_view
from .forms import HostForm
from .models import Profile

def lookup(request):
    form = HostForm(request.POST)
    if form.is_valid():
        os.popen("dig " + form.cleaned_data["host"]) @@command
        os.popen("dig " + form.cleaned_data.get("host")) @@command
    with connection.cursor() as c:
        c.execute("select * from t where a = '%s'" % request.GET.get("a")) @@sql
    Profile.objects.filter(name=request.GET["a"])
    Profile.objects.create(**json.loads(request.body)) @@assignment
    Profile.objects.create(name=request.POST["name"])
    engines["django"].from_string(request.GET["t"]) @@template
    upload = request.FILES["file"]
    tarfile.open(fileobj=upload).extractall("/srv") @@path
    tarfile.open(fileobj=upload).extractall("/srv", filter="data")
    response = HttpResponse()
    response.write("<p>" + request.GET["a"]) @@xss
    return HttpResponseRedirect(request.GET.get("next", "/")) @@redirect

class Report(View):
    def get(self, request, name):
        os.system("cat " + self.kwargs["name"]) @@command
        return FileResponse(open("/srv/" + self.request.GET["f"], "rb")) @@path

class Fetch(APIView):
    def post(self, request):
        return urllib.request.urlopen(request.data["url"]) @@ssrf
`,
    "forms.py": "from django import forms\nclass HostForm(forms.Form):\n    host = forms.CharField()\n",
    "models.py": "from django.db import models\nclass Profile(models.Model):\n    pass\n",
    "settings.py": `
import os
DEBUG = os.environ.get("DEBUG", False)
CORS_ALLOW_ALL_ORIGINS = True @@cors
CORS_ALLOW_CREDENTIALS = True
`,
  }));

test("Flask's configuration, error handlers, extensions and the less common parsers are known", () =>
  expectLeads({
    "app.py": `
import os, ldap, ldap3, jwt, hashlib, random, paramiko, numpy, pymongo, subprocess
from ldap.filter import escape_filter_chars
from lxml import etree
from urllib.parse import urlsplit
from flask import Flask, request, render_template_string, redirect
from flask_cors import CORS
from flask_sqlalchemy import SQLAlchemy
from flask_socketio import SocketIO
from jinja2 import Environment
from sqlalchemy import text
app = Flask(__name__)
app.config["DEBUG"] = True @@debug
app.config["JWT_SECRET_KEY"] = "k3y-of-the-app" @@secret
app.config.update(SECRET_KEY="other-k3y") @@secret
app.config["SQLALCHEMY_DATABASE_URI"] = "mysql://shop:Tr0ub4dor@db/shop" @@secret
CORS(app, supports_credentials=True) @@cors
CORS(app, origins=["https://shop.test"], supports_credentials=True)
db, sockets = SQLAlchemy(app), SocketIO(app)

@app.errorhandler(404)
def missing(error):
    return render_template_string("<p>%s</p>" % request.path) @@template

@sockets.on("run")
def run(message):
    os.system(message["line"]) @@command

@app.route("/a", methods=["POST"])
def a():
    q, data = request.form["q"], request.get_json(force=True) or {}
    db.engine.execute("select * from t where a = " + q) @@sql
    db.session.execute(text(f"select * from t where a = {q}")) @@sql
    db.session.execute(text("select * from t where a = :a"), {"a": q})
    ldap.initialize("ldap://x").search_s("o=x", 2, "(uid=" + q + ")") @@ldap
    ldap.initialize("ldap://x").search_s("o=x", 2, "(uid=" + escape_filter_chars(q) + ")")
    ldap3.Connection("x").search("o=x", search_filter=f"(uid={q})") @@ldap
    etree.parse("users.xml").xpath("//user[@name='" + q + "']") @@xpath
    etree.parse("users.xml").xpath("//user[@name=$name]", name=q)
    etree.fromstring(q, etree.XMLParser(resolve_entities=False))
    etree.fromstring(q, etree.XMLParser(load_dtd=True, no_network=False)) @@entities
    numpy.load(request.files["f"], allow_pickle=True) @@deserialisation
    numpy.load(request.files["f"])
    Environment().from_string(q) @@template
    exec(compile(q, "x", "exec")) @@code
    subprocess.Popen(["ping " + q], shell=True) @@command
    redirect(request.url)
    pymongo.MongoClient().shop.users.aggregate(data["steps"]) @@nosql
    upload = request.files["f"]
    upload.save(os.path.join("/srv", upload.filename)) @@path
    for key, value in data.items():
        setattr(db.user, key, value) @@assignment
    jwt.decode(q, options={"verify_signature": False}) @@token
    jwt.decode(q, app.key, algorithms=["HS256", "none"]) @@token
    paramiko.SSHClient().set_missing_host_key_policy(paramiko.AutoAddPolicy()) @@tls
    reset_token = hashlib.md5(str(random.random()).encode()).hexdigest() @@random
    page = "<ul>"
    for item in request.form.getlist("i"):
        page += "<li>" + item
    return page @@xss

@app.route("/b")
def b():
    target = request.args.get("next")
    redirect(target) @@redirect
    if not target or urlsplit(target).netloc != "":
        target = "/"
    redirect(target)
    return request.args.get("name") @@xss
`,
  }));

test("FastAPI, Tornado, Sanic, Falcon, Pyramid and the standard library's server have their own requests", () =>
  expectLeads({
    "api.py": `
import os, httpx
from fastapi import FastAPI, Request, UploadFile, Form, WebSocket
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
app = FastAPI()
app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_credentials=True) @@cors
app.add_middleware(CORSMiddleware, allow_origins=["*"])
app.add_middleware(CORSMiddleware, allow_origins=["https://shop.test"], allow_credentials=True)
class Change(BaseModel):
    name: str

@app.post("/a")
async def a(request: Request, file: UploadFile, change: Change, url: str = Form(...)):
    open(f"/srv/{file.filename}", "wb") @@path
    async with httpx.AsyncClient() as client:
        await client.get(url) @@ssrf
    eval((await request.json())["sum"]) @@code
    for key, value in change.model_dump().items():
        setattr(app.row, key, value)

@app.get("/page", response_class=HTMLResponse)
def page(name: str):
    return f"<h1>{name}</h1>" @@xss

@app.get("/files/{name}/{rest:path}")
def files(name: str, rest: str):
    open("/srv/" + name)
    os.remove("/srv/" + rest) @@path
    open("/srv/" + rest)

def is_admin(password):
    return password == "c0rrect-horse" @@secret

@app.get("/data")
def data(name: str):
    return f"<h1>{name}</h1>"

@app.websocket("/socket")
async def socket(peer: WebSocket):
    os.system(await peer.receive_text()) @@command
`,
    "others.py": `
import os, cherrypy, graphene, tornado.web
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlparse, parse_qs
class Search(tornado.web.RequestHandler):
    def get(self):
        self.write("<p>" + self.get_argument("q")) @@xss
        self.redirect(self.get_argument("next")) @@redirect
        open(self.request.files["f"][0]["filename"], "wb") @@path
class Plain(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qs(urlparse(self.path).query))
        os.system(query["line"][0]) @@command
        self.wfile.write(("<p>%s</p>" % query["q"]).encode()) @@xss
class Falcon:
    def on_get(self, req, resp):
        os.system(req.get_param("line")) @@command
def pyramid(request):
    os.system(request.matchdict["line"]) @@command
    os.system(request.json_body["line"]) @@command
class Ping(graphene.Mutation):
    def mutate(root, info, host):
        os.system("ping " + host) @@command
class Root:
    @cherrypy.expose
    def ping(self, host):
        os.system("ping " + host) @@command
`,
  }));

test("a function of the repository's own that is named like a sanitiser may hold a sink", () =>
  expectLeads({
    "app.py": `
import os
class Clock:
    def strftime(self, form):
        os.system("date " + form) @@command
def now(request):
    Clock().strftime(request.GET["form"])
`,
  }));

test("names that come with all of a library are known, and so are keys that only look like placeholders", () =>
  expectLeads({
    "common.py": "from flask import *\n",
    "app.py": `
import os
from common import *
from subprocess import *
app = Flask(__name__)
app.secret_key = "your-secret-key" @@secret
PAYMENTS_KEY = "rk_9f8e7d6c5b4a39281706" @@secret
PUBLIC_KEY = "pk_9f8e7d6c5b4a39281707"
SORT_KEY = "created_at_then_by_name"
@app.route("/")
def home():
    getoutput("ping " + request.args["host"]) @@command
    return "Hello " + request.args["name"] @@xss
`,
    "settings.py": 'import os\nSECRET_KEY = os.getenv("SECRET_KEY", "---")\nJWT_SECRET = "JWT_SECRET"\n',
  }));

test("a template's variables may come from locals(), a loaded template, an updated dict or a view class", async () => {
  await expectLeads({
    "views.py": `from django.shortcuts import render
from django.template import loader
from django.views.generic import ListView, TemplateView
def local(request):
    name = request.GET["name"]
    fixed = "Hello"
    return render(request, "local.html", locals())
def loaded(request):
    context = dict(fixed="Hello")
    context.update({"name": request.GET["name"]})
    return loader.get_template("loaded.html").render(context)
class Search(TemplateView):
    template_name = "search.html"
    def get_context_data(self, **kwargs):
        context = super().get_context_data(**kwargs)
        context["name"] = self.request.GET["name"]
        return context
class Notes(ListView):
    template_name = "notes.html"`,
    "local.html": "{{ fixed|safe }}\n{{ name|safe }} @@xss",
    "loaded.html": "{{ fixed|safe }}\n{% raw name %} @@xss",
    "search.html": "{{ fixed|safe }}\n{{ name|safe }} @@xss",
    "notes.html": "{% for note in object_list %}\n{{ note.text|safe }} @@xss",
  });
});

test("Django: groups without names, serializers, models, and a list of middleware without the CSRF check", async () => {
  const session = '"django.contrib.sessions.middleware.SessionMiddleware"';
  await expectLeads({
    "open.py": `MIDDLEWARE = [${session}] @@csrf`,
    "guarded.py": `MIDDLEWARE = [${session}, "django.middleware.csrf.CsrfViewMiddleware"]`,
    "long.py": `MIDDLEWARE = [${session}, ${'"a.B", '.repeat(8)}"django.middleware.csrf.CsrfViewMiddleware"]`,
    "urls.py": `import os
from django.db import models
from django.urls import re_path
from rest_framework import serializers
class Note(models.Model):
    pass
class Probe(serializers.Serializer):
    host = serializers.CharField()
def show(request, number, name):
    os.system("show " + number)
    os.system("show " + name) @@command
    os.system("ping " + Probe(data=request.data).validated_data["host"]) @@command
    Note(**request.data) @@assignment
    open("uploads/" + request.FILES["file"].name)
    if ".." not in name:
        open("notes/" + name)
urlpatterns = [re_path(r"^(\\d+)/(.+)$", show)]`,
  });
});

test("input follows a call that is handed to a thread, a queue or a dependency", async () => {
  await expectLeads({
    "main.py": `import asyncio, os
from fastapi import Depends, FastAPI, Header
app = FastAPI()
def agent(user_agent: str = Header(None)):
    return user_agent
def job(code):
    eval(code) @@code
@app.get("/")
async def index(host: str, name: str = Depends(agent)):
    await asyncio.to_thread(os.system, host) @@command
    os.system(name) @@command
    job.delay(host)`,
  });
});

test("input is followed into files that no route leads to, however many stand between", async () => {
  await expectLeads({
    "read.py": "from flask import request\ndef read():\n    return request.args['name']",
    "same.py": "def same(value):\n    return value",
    "middle.py": "from read import read\nfrom same import same\ndef middle():\n    return same(read())",
    "run.py": "import os\ndef run(command):\n    os.system(command) @@command",
    "main.py": "from middle import middle\nfrom run import run\nrun(middle())",
  });
});

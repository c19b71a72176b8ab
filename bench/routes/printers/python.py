"""`python python.py NAME`, in a fixture's folder: prints the routes that its framework serves."""
import os
import re
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, os.getcwd())


def with_braces(path):
    return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", path)


def connexion():
    from pets_app import app

    app.middleware._build_middleware_stack()
    for rule in app.app.url_map.iter_rules():
        if rule.endpoint != "static":
            yield from ((method, with_braces(rule.rule)) for method in rule.methods)


def aiohttp():
    from board import create

    for route in create().router.routes():
        is_view = isinstance(route.handler, type)
        methods = [verb.upper() for verb in ("get", "post", "put", "patch", "delete") if hasattr(route.handler, verb)]
        for method in methods if is_view else [route.method.replace("*", "ANY")]:
            yield method, route.resource.canonical


def django_ninja():
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "venue.settings"
    django.setup()
    from venue.urls import api

    for path, operations in api.get_openapi_schema()["paths"].items():
        yield from ((method.upper(), path) for method in operations)


for method, path in sorted(globals()[sys.argv[1].replace("-", "_")]()):
    if method not in ("HEAD", "OPTIONS"):
        print(method, path)

import type { Framework } from "../evaluate/values.js";
import { aiohttp } from "./aiohttp.js";
import { chi } from "./chi.js";
import { connexion } from "./connexion.js";
import { django } from "./django.js";
import { djangoNinja } from "./django-ninja.js";
import { echo } from "./echo.js";
import { express } from "./express.js";
import { fastapi } from "./fastapi.js";
import { fastify } from "./fastify.js";
import { fiber } from "./fiber.js";
import { flask } from "./flask.js";
import { gin } from "./gin.js";
import { gorilla } from "./gorilla.js";
import { graphql } from "./graphql.js";
import { hono } from "./hono.js";
import { jaxRs } from "./jax-rs.js";
import { koa } from "./koa.js";
import { nest } from "./nest.js";
import { netHttp } from "./net-http.js";
import { next } from "./next.js";
import { servlets } from "./servlets.js";
import { spring } from "./spring.js";
import { trpc } from "./trpc.js";

export const FRAMEWORKS: readonly Framework[] = [
  express,
  fastify,
  koa,
  hono,
  nest,
  next,
  trpc,
  graphql,
  flask,
  fastapi,
  django,
  djangoNinja,
  connexion,
  aiohttp,
  netHttp,
  gin,
  echo,
  chi,
  fiber,
  gorilla,
  spring,
  servlets,
  jaxRs,
];

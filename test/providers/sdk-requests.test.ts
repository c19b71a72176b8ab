// Troupe builds its streamed requests without the SDKs. Here each is compared with the one that the vendor's SDK sends.
// Every credential is made up and given outright, so that no cloud's own search for one can run.
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import Anthropic from "@anthropic-ai/sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { expect, test, vi } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { childEnvironment } from "../../src/process/environment.js";
import { awsFrames } from "../../src/providers/aws-frames.js";
import { vertexHost } from "../../src/providers/clouds.js";
import { settingsForPricing } from "../../src/providers/discovery.js";
import { importPeer } from "../../src/providers/peers.js";
import { findProvider } from "../../src/providers/service.js";
import { bedrockFormat } from "../../src/testing/clouds.js";
import { API_KEY, AWS_KEYS } from "../../src/testing/defaults.js";
import { collect, open, simulate } from "../support/harness.js";
import { dial, serve, split } from "./support.js";

const ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc";
const SIGNED = {
  AWS_REGION: "eu-west-1",
  AWS_ACCESS_KEY_ID: AWS_KEYS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: AWS_KEYS.secretAccessKey,
  AWS_SESSION_TOKEN: "simulated-session",
};
const signedClient = (baseURL) =>
  new AnthropicBedrock({
    baseURL,
    awsRegion: "eu-west-1",
    awsAccessKey: AWS_KEYS.accessKeyId,
    awsSecretKey: AWS_KEYS.secretAccessKey,
    awsSessionToken: "simulated-session",
  }).messages;
const googleClient = { getRequestHeaders: async () => new Headers({ authorization: `Bearer ${API_KEY}` }) };

const CASES = {
  anthropic: {
    env: { ANTHROPIC_API_KEY: API_KEY },
    sdk: (baseURL) => new Anthropic({ baseURL, apiKey: API_KEY }).messages,
  },
  openai: {
    service: { format: "responses" },
    env: { OPENAI_API_KEY: API_KEY },
    sdk: (baseURL) => new OpenAI({ baseURL, apiKey: API_KEY }).responses,
  },
  openrouter: {
    service: { provider: "openrouter" },
    env: { OPENROUTER_API_KEY: API_KEY },
    sdk: (baseURL) => new OpenAI({ baseURL, apiKey: API_KEY }).chat.completions,
  },
  gemini: {
    service: { provider: "gemini" },
    env: { GOOGLE_API_KEY: API_KEY },
    sdk: (baseURL) => new OpenAI({ baseURL, apiKey: API_KEY }).chat.completions,
  },
  "azure, v1": {
    service: { provider: "azure-openai" },
    env: { AZURE_OPENAI_API_KEY: API_KEY },
    address: "AZURE_OPENAI_ENDPOINT",
    deployedAs: "production",
    sdk: (url) => new OpenAI({ baseURL: `${url}/openai/v1/`, apiKey: API_KEY }).responses,
  },
  "azure, with a dated version": {
    service: { provider: "azure-openai" },
    env: { AZURE_OPENAI_API_KEY: API_KEY, OPENAI_API_VERSION: "2025-04-01-preview" },
    deployedAs: "production",
    sdk: (endpoint) => new AzureOpenAI({ endpoint, apiKey: API_KEY }).responses,
  },
  "azure, with an Entra token": {
    service: { provider: "azure-openai" },
    env: { AZURE_OPENAI_AD_TOKEN: API_KEY, OPENAI_API_VERSION: "2025-04-01-preview" },
    sdk: (endpoint) => new AzureOpenAI({ endpoint, azureADTokenProvider: async () => API_KEY }).responses,
  },
  "bedrock, with a key": {
    service: { provider: "bedrock" },
    env: { AWS_BEARER_TOKEN_BEDROCK: API_KEY },
    address: "ANTHROPIC_BEDROCK_BASE_URL",
    sdk: (baseURL) => new AnthropicBedrock({ baseURL, apiKey: API_KEY }).messages,
  },
  "bedrock, signed": { service: { provider: "bedrock" }, env: SIGNED, sdk: signedClient },
  "bedrock, signed, by a profile's ARN": {
    service: { provider: "bedrock" },
    env: SIGNED,
    deployedAs: ARN,
    sdk: signedClient,
  },
  vertex: {
    service: { provider: "vertex", model: "claude-haiku-4-5@20251001" },
    env: { CLOUDSDK_AUTH_ACCESS_TOKEN: API_KEY, CLOUD_ML_REGION: "us-east5", ANTHROPIC_VERTEX_PROJECT_ID: "shop" },
    address: "ANTHROPIC_VERTEX_BASE_URL",
    sdk: (baseURL) => new AnthropicVertex({ baseURL, authClient: googleClient }).messages,
  },
};

/** What names the client or describes the connection. The simulator has checked a signature, which covers those. */
const INCIDENTAL =
  /^(x-stainless-.*|user-agent|accept-(language|encoding)|sec-fetch-mode|content-length|x-amz-(date|content-sha256))$/;

function comparable({ path, headers, body }) {
  const kept = Object.entries(headers).filter(([name]) => !INCIDENTAL.test(name));
  const authorization = headers.authorization?.replace(/\/\d{8}\/|, SignedHeaders.*/g, " ");
  return { path, body, headers: { ...Object.fromEntries(kept), authorization } };
}

test.each(Object.entries(CASES))(
  "%s: the request is the SDK's own",
  async (_name, { service, env, address, deployedAs, sdk }) => {
    const simulator = await simulate({ ...service, respond: () => "Hello to you." });
    const { provider, model, baseUrl } = simulator.options;
    for (const [name, value] of Object.entries({ ...env, ...(address && { [address]: baseUrl }) }))
      vi.stubEnv(name, value);
    const deployments = deployedAs && { [model]: deployedAs };
    const { seen } = await (await dial({ provider, model, deployments, baseUrl: address ? undefined : baseUrl })).ask();
    const { anthropic_version: _version, ...call } = simulator.requests[0].body;
    const events = await collect(await sdk(baseUrl).create({ ...call, model: deployedAs ?? model, stream: true }));

    expect([seen.text, JSON.stringify(events)]).toEqual(["Hello to you.", expect.stringContaining("Hello to you.")]);
    expect(comparable(simulator.requests[0])).toEqual(comparable(simulator.requests[1]));
  },
);

test("a thread signs for Bedrock, a wrong key is refused, and no child inherits the right one", async () => {
  const simulator = await simulate({ provider: "bedrock", respond: () => "ok" });
  const options = { ...simulator.options, llmApiKey: undefined };
  for (const [name, value] of Object.entries(SIGNED)) vi.stubEnv(name, value);
  expect((await (await open(options)).troupe.spawn().send("Hello")).text).toBe("ok");
  expect(childEnvironment()).not.toHaveProperty("AWS_SECRET_ACCESS_KEY");
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "another-secret");
  await expect((await dial(options)).ask()).rejects.toMatchObject({ kind: "auth" });
});

test("Bedrock's frames read the same wherever they are split", () => {
  const events = ['{"type":"ping"}', '{"text":"é🙂"}'];
  const bytes = bedrockFormat.frame(events.map((data) => `data: ${data}\n\n`).join(""));
  for (const at of bytes.keys()) {
    const read = [];
    const frames = awsFrames((data) => read.push(data));
    for (const chunk of split(bytes, [at])) frames.feed(chunk);
    expect(read).toEqual(events);
  }
});

test("an older Claude on Bedrock gets the API version that it has, and a region costs a tenth more", async () => {
  const simulator = await simulate({
    provider: "bedrock",
    model: "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    respond: () => "ok",
  });
  const { ask, service } = await dial(simulator.options);
  await ask();
  expect(simulator.requests[0].body.anthropic_version).toBe("bedrock-2023-05-31");
  expect((await service.describe(simulator.options.model)).price.input).toBe(1.1);
  expect((await service.describe("global.anthropic.claude-opus-4-7")).price.input).toBe(5);
});

test("no cloud's or gateway's variable chooses a provider, or reaches another", async () => {
  for (const name of ["OPENROUTER_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"])
    vi.stubEnv(name, "inherited-key");
  expect(await findProvider(settingsSchema.parse({}))).toBeUndefined();
  const { url } = await serve(() => {});
  const { service } = await dial({ provider: "openai-compatible", baseUrl: url, model: "m" });
  expect(JSON.stringify(await service.endpoint())).not.toContain("inherited");
});

test("what a cloud lacks is named before any call", async () => {
  const { url: baseUrl } = await serve(() => {});
  const given = { baseUrl, llmApiKey: "made-up" };
  await expect(dial({ provider: "azure-openai", llmApiKey: "made-up" })).rejects.toThrow("AZURE_OPENAI_ENDPOINT");
  await expect(dial({ provider: "azure-openai", ...given })).rejects.toThrow("deployments");
  await expect(dial({ provider: "vertex", ...given })).rejects.toThrow("ANTHROPIC_VERTEX_PROJECT_ID");
  await expect(dial({ provider: "gemini", baseUrl })).rejects.toThrow("GEMINI_API_KEY");
  await expect(dial({ provider: "bedrock", ...given, serviceTier: "flex" })).rejects.toThrow("no flex tier");
  await expect(dial({ provider: "gemini", ...given, headers: { "x-a": "1\r\nx-b: 2" } })).rejects.toThrow("one line");
  vi.stubEnv("AWS_REGION", "elsewhere/path#");
  await expect(dial({ provider: "bedrock", ...given })).rejects.toThrow("$AWS_REGION must hold only");
});

test("a vendor's package that is missing is named, with the command that installs it", async () => {
  const load = () => Promise.reject(Object.assign(new Error("Not found."), { code: "ERR_MODULE_NOT_FOUND" }));
  await expect(importPeer("signer", "Signing", load)).rejects.toThrow("npm install signer");
});

test.each(["anthropic-oauth", "openrouter", "gemini"])("an estimate on %s needs no key", async (provider) => {
  const { url: baseUrl } = await serve(() => [401, {}]);
  const { service } = await dial(await settingsForPricing(settingsSchema.parse({ provider, baseUrl }), () => {}));
  expect((await service.describe(service.defaultModel)).price.input).toBeGreaterThan(0);
});

test.each(["global", "eu", "us-east5"])("Vertex's host for %s is the SDK's", (region) => {
  const { baseURL } = new AnthropicVertex({ region, projectId: "shop", authClient: googleClient });
  expect(`https://${vertexHost(region)}/v1`).toBe(baseURL);
});

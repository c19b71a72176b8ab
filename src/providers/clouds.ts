// Azure, Bedrock and Vertex. Each reads its own ecosystem's variables, and only once it has been chosen by name.
import { once } from "../contracts/async.js";
import { asTroupeError, messageOf, TroupeError } from "../contracts/errors.js";
import { scaled } from "../contracts/price.js";
import type { AwsSigning, Endpoint } from "../contracts/provider.js";
import { oneLine } from "../contracts/text.js";
import { withhold } from "../process/environment.js";
import { bearer, checkedSecret, openClient } from "./client.js";
import { type Connection, DEFAULT_CLAUDE_MODEL, type ProviderContext } from "./connection.js";
import { credentialFor, fromEnvironment, requiredCredential } from "./discovery.js";
import { claudeFacts, openAiFacts } from "./hosted.js";
import { showUrl } from "./network.js";
import { importPeer } from "./peers.js";
import { deployedName } from "./request-parts.js";

/** Both clouds charge a tenth more for Claude where it is kept in one region. */
const REGIONAL_PRICE_SHARE = 1.1;
const GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform";

export function openAzure(context: ProviderContext): Connection {
  const { settings } = context;
  const { secret, origin } = requiredCredential("azure-openai", settings);
  const resource = settings.baseUrl ?? addressIn("AZURE_OPENAI_ENDPOINT");
  if (!resource) throw new TroupeError("config", "azure-openai needs AZURE_OPENAI_ENDPOINT, or --base-url.");
  const defaultModel = settings.model ?? Object.keys(settings.deployments ?? {})[0];
  if (!defaultModel) {
    const example = "deployments: { gpt-5.5: my-deployment }";
    throw new TroupeError("config", `azure-openai needs --model, or a model with its deployment, as in ${example}`);
  }
  const root = showUrl(resource).replace(/\/openai(\/v1)?$/, "");
  const version = settings.apiVersion ?? fromEnvironment("OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION")?.secret;
  const dated = version !== undefined && version !== "v1";
  const baseUrl = dated ? `${root}/openai?api-version=${encodeURIComponent(version)}` : `${root}/openai/v1`;
  const isEntraToken = origin === "oauth_token" || origin.endsWith("AD_TOKEN");
  const client = openClient(
    context,
    baseUrl,
    dated && !isEntraToken ? { "api-key": checkedSecret(secret) } : bearer(secret),
  );
  const endpoint = client.endpoint("/responses");
  return {
    transport: { wire: "responses" },
    defaultModel,
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    describe: async (model) => openAiFacts(model),
  };
}

export function openBedrock(context: ProviderContext): Connection {
  const { settings } = context;
  const region = settings.region ?? nameIn("AWS_REGION", "AWS_DEFAULT_REGION") ?? "us-east-1";
  const baseUrl =
    settings.baseUrl ?? addressIn("ANTHROPIC_BEDROCK_BASE_URL") ?? `https://bedrock-runtime.${region}.amazonaws.com`;
  const key = credentialFor("bedrock", settings);
  const endpoint = openClient(context, baseUrl, key ? bearer(key.secret) : {}).endpoint("");
  const keys = awsKeysInEnvironment();
  const chain = once(awsChain);

  async function signedEndpoint(): Promise<Endpoint> {
    // The threads sign, but a missing package is reported once from here.
    await (await import("./aws-signing.js")).loadSigner();
    const { accessKeyId, secretAccessKey, sessionToken } =
      keys ?? (await loggedIn("AWS", async () => (await chain())()));
    withhold(secretAccessKey);
    withhold(sessionToken ?? "");
    return { ...endpoint, signing: { region, accessKeyId, secretAccessKey, sessionToken } };
  }

  // The default model is the inference profile that keeps requests in the region's part of the world, if there is one.
  const geography = /^(us|eu)-(?!gov)/.exec(region)?.[1] ?? "global";
  return {
    transport: { wire: "anthropic", dialect: "bedrock" },
    defaultModel: `${geography}.anthropic.${DEFAULT_CLAUDE_MODEL}`,
    nativeTools: true,
    facts: {
      endpoint: showUrl(baseUrl),
      credential: key?.origin ?? (keys ? "$AWS_ACCESS_KEY_ID" : "AWS's default credentials"),
    },
    endpoint: key ? async () => endpoint : signedEndpoint,
    describe: async (model) => claudeInCloud(model, /(^|\/)global\./.test(deployedName(settings, model))),
  };
}

type AwsKeys = Omit<AwsSigning, "region">;

function awsKeysInEnvironment(): AwsKeys | undefined {
  const accessKeyId = fromEnvironment("AWS_ACCESS_KEY_ID")?.secret;
  const secretAccessKey = fromEnvironment("AWS_SECRET_ACCESS_KEY")?.secret;
  if (!accessKeyId || !secretAccessKey) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: fromEnvironment("AWS_SESSION_TOKEN")?.secret };
}

/** Profiles, single sign-on and roles. The function that it gives keeps the keys until they are about to expire. */
async function awsChain(): Promise<() => Promise<AwsKeys>> {
  const name = "@aws-sdk/credential-provider-node";
  const { defaultProvider } = await importPeer(
    name,
    "With no key in the environment, bedrock",
    () => import("@aws-sdk/credential-provider-node"),
  );
  return defaultProvider();
}

export function openVertex(context: ProviderContext): Connection {
  const { settings } = context;
  const region = settings.region ?? nameIn("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION") ?? "global";
  const project = settings.project ?? nameIn("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT");
  if (!project) throw new TroupeError("config", "vertex needs ANTHROPIC_VERTEX_PROJECT_ID, or the setting project.");
  const baseUrl = settings.baseUrl ?? addressIn("ANTHROPIC_VERTEX_BASE_URL") ?? `https://${vertexHost(region)}/v1`;
  const endpointWith = (headers: Record<string, string>): Endpoint =>
    openClient(context, baseUrl, headers).endpoint(`/projects/${project}/locations/${region}`);
  const token = credentialFor("vertex", settings);
  const fixed = token && endpointWith(bearer(token.secret));
  const google = once(googleHeaders);
  return {
    transport: { wire: "anthropic", dialect: "vertex" },
    defaultModel: DEFAULT_CLAUDE_MODEL,
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: token?.origin ?? "Google's default credentials" },
    endpoint: async () => fixed ?? endpointWith(await loggedIn("Google", async () => (await google())())),
    describe: async (model) => claudeInCloud(model, region === "global"),
  };
}

export function vertexHost(region: string): string {
  if (region === "global") return "aiplatform.googleapis.com";
  return region === "us" || region === "eu"
    ? `aiplatform.${region}.rep.googleapis.com`
    : `${region}-aiplatform.googleapis.com`;
}

/** Application Default Credentials. The function that it gives keeps a token until it is about to expire. */
async function googleHeaders(): Promise<() => Promise<Record<string, string>>> {
  const { GoogleAuth } = await importPeer(
    "google-auth-library",
    "With no access token, vertex",
    () => import("google-auth-library"),
  );
  const client = await new GoogleAuth({ scopes: GOOGLE_SCOPE }).getClient();
  return async () => Object.fromEntries(await client.getRequestHeaders());
}

async function loggedIn<Login>(cloud: string, find: () => Promise<Login>): Promise<Login> {
  try {
    return await find();
  } catch (cause) {
    if (asTroupeError(cause).kind === "config") throw cause;
    throw new TroupeError("auth", `${cloud} gave no credential: ${oneLine(messageOf(cause), 400)}`, { cause });
  }
}

function claudeInCloud(model: string, global: boolean): ReturnType<typeof claudeFacts> {
  const facts = claudeFacts(model);
  return { ...facts, price: facts.price && scaled(facts.price, global ? 1 : REGIONAL_PRICE_SHARE) };
}

/** A region or a project from the environment. It goes into a host's name or a path. */
function nameIn(...variables: string[]): string | undefined {
  const found = fromEnvironment(...variables);
  if (!found || /^[a-z\d][a-z\d.:-]*$/i.test(found.secret)) return found?.secret;
  throw new TroupeError("config", `${found.origin} must hold only letters, digits and hyphens.`);
}

function addressIn(variable: string): string | undefined {
  const url = fromEnvironment(variable)?.secret;
  if (url === undefined || (/^https?:\/\//.test(url) && URL.canParse(url))) return url;
  throw new TroupeError("config", `$${variable} is not a URL that begins with http:// or https://.`);
}

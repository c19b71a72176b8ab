// Engine threads load this as they boot. The supervisor's thread loads it only if it has to make a request itself.
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import type { Proxies } from "../contracts/provider.js";

const direct = new Agent();
const proxied = new Map<string, Dispatcher>();

export function dispatcherFor(proxies: Proxies | undefined): Dispatcher {
  if (!proxies) return direct;
  const key = JSON.stringify(proxies);
  // Many proxies tunnel to port 443 only, so plain HTTP is forwarded instead.
  const dispatcher = proxied.get(key) ?? new EnvHttpProxyAgent({ ...proxies, proxyTunnel: false });
  proxied.set(key, dispatcher);
  return dispatcher;
}

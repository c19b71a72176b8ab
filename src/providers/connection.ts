import type { Settings } from "../config/settings.js";
import type { DriverSpec, ModelInfo, Provider, Proxies, Service, ServiceFacts } from "../contracts/provider.js";

/** What a provider is opened with. */
export interface ProviderContext {
  settings: Settings;
  proxies: Proxies | undefined;
  probeTimeoutMs: number | undefined;
}

export type ModelDescription = Omit<ModelInfo, "name">;

/** What each kind of provider supplies. `openService` adds the codec, the estimator and the user's settings. */
export interface Connection
  extends Pick<
    Service,
    "defaultModel" | "endpoint" | "countTokens" | "countInput" | "listModels" | "batches" | "close"
  > {
  /** A wire format's name, a provider's module, or a provider that has to stay on this thread. */
  transport: Pick<DriverSpec, "wire" | "dialect" | "provider"> | { own: Provider };
  /** Whether the model calls tools itself, unless the settings say. */
  nativeTools: boolean;
  facts: Pick<ServiceFacts, "endpoint" | "credential">;
  describe(model: string, thorough?: boolean): Promise<ModelDescription>;
}

export const FIVE_MINUTES_MS = 300_000;
export const DEFAULT_CLAUDE_MODEL = "claude-opus-4-7";

import { singularize } from "inflection";

/** What has been said of one `Route::resource` or `Route::singleton`. */
export interface LaravelResource {
  name: string;
  actions: string[];
  isSingleton: boolean;
  isShallow: boolean;
  /** The names of parameters that are not the singular of their resource. */
  parameters: Map<string, string>;
}

/** What `Route::resourceVerbs` and its like have said of all resources. */
export interface ResourceDefaults {
  /** The words that stand for `create` and `edit` in paths. */
  segments: Map<string, string>;
  parameters: Map<string, string>;
  hasSingularParameters: boolean;
}

export const RESOURCE_ACTIONS = ["index", "create", "store", "show", "edit", "update", "destroy"];
export const FORM_ACTIONS = ["create", "edit"];
export const SINGLETON_ACTIONS = ["show", "edit", "update"];

const VERBS: Record<string, string[]> = { store: ["post"], update: ["put", "patch"], destroy: ["delete"] };

/** The name `admin/photos.comments` stands for `admin/photos/{photo}/comments`. */
export function resourceRoutes(
  resource: LaravelResource,
  defaults: ResourceDefaults,
): { action: string; methods: string[]; path: string }[] {
  const { name, actions, isSingleton, isShallow, parameters } = resource;
  const prefix = name.slice(0, name.lastIndexOf("/") + 1);
  const names = name.slice(prefix.length).split(".");
  const own = names.pop() ?? "";
  const one = (word: string): string => {
    const byName = defaults.hasSingularParameters ? singularize(word) : word;
    const parameter = parameters.get(word) ?? defaults.parameters.get(word) ?? byName;
    return `${word}/{${parameter.replaceAll("-", "_")}}`;
  };
  const parents = names.map((parent) => `${one(parent)}/`).join("");
  const collection = prefix + parents + own;
  const member = isSingleton ? collection : prefix + (isShallow ? "" : parents) + one(own);
  return actions.map((action) => {
    const base = ["index", "create", "store"].includes(action) ? collection : member;
    return {
      action,
      methods: VERBS[action] ?? ["get"],
      path: FORM_ACTIONS.includes(action) ? `${base}/${defaults.segments.get(action) ?? action}` : base,
    };
  });
}

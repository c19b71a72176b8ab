import { TroupeError } from "../contracts/errors.js";
import type { EncodedFile, Message, MessageBody } from "../contracts/message.js";
import type { Store } from "../store/store.js";

const FILE_KIND = "file";

/** Keeps each of a session's images and PDFs once, under its hash. A stored message holds only the hash. */
export class StoredFiles {
  readonly #saved = new Set<string>();

  constructor(private readonly store: Store) {}

  /** Stores the files of a message, and gives it without their bytes. */
  detach(message: Message): Message {
    if (message.role === "user") return this.detachBody(message);
    if (message.role === "assistant") return message;
    return { ...message, results: message.results.map((result) => this.detachBody(result)) };
  }

  detachBody<Body extends MessageBody>(body: Body): Body {
    if (!body.parts) return body;
    return { ...body, parts: body.parts.map((part) => (part.type === "file" ? this.#save(part) : part)) };
  }

  /** Puts the bytes back into a body that has just been read from the store. */
  async attach({ parts = [] }: MessageBody): Promise<void> {
    for (const part of parts) {
      if (part.type !== "file") continue;
      const bytes = await this.store.get<Uint8Array>(FILE_KIND, part.hash);
      if (!bytes) throw new TroupeError("storage", `${this.store.file} is damaged: the file ${part.hash} is missing.`);
      this.#saved.add(part.hash);
      part.base64 = Buffer.from(bytes).toString("base64");
    }
  }

  #save(file: EncodedFile): EncodedFile {
    if (!this.#saved.has(file.hash)) this.store.put(FILE_KIND, file.hash, Buffer.from(file.base64, "base64"));
    this.#saved.add(file.hash);
    return { ...file, base64: "" };
  }
}

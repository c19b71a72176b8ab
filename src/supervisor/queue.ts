/** A first-in, first-out queue whose operations take constant time however long it grows. */
export class Queue<T> {
  /** In reverse, so that the next item is the last. */
  #front: T[] = [];
  #back: T[] = [];

  peek(): T | undefined {
    this.#refillFront();
    return this.#front.at(-1);
  }

  shift(): T | undefined {
    this.#refillFront();
    return this.#front.pop();
  }

  push(item: T): void {
    this.#back.push(item);
  }

  unshift(item: T): void {
    this.#front.push(item);
  }

  #refillFront(): void {
    if (this.#front.length > 0 || this.#back.length === 0) return;
    this.#front = this.#back.reverse();
    this.#back = [];
  }
}

export function log(message) {
  process.stdout.write(`${JSON.stringify({ time: new Date(), message })}\n`);
}

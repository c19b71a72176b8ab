// `node trpc.mjs`, in the fixture's folder: prints the procedures of its router.
const { appRouter } = await import(`${process.cwd()}/api.js`);
const { basePath } = await import(`${process.cwd()}/server.js`);

for (const [path, procedure] of Object.entries(appRouter._def.procedures))
  console.log(procedure._def.type === "mutation" ? "POST" : "GET", basePath + path);

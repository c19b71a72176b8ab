// `node graphql.mjs`, in the fixture's folder: prints the fields of its schema's root types.
const { schema, yoga } = await import(`${process.cwd()}/server.js`);

for (const type of [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()])
  for (const field of Object.keys(type.getFields())) console.log(`POST ${yoga.graphqlEndpoint}#${type.name}.${field}`);

import fc from "fast-check";

// Requests made from the OpenAPI document, so that a new route or field is fuzzed without a word here.

/** JSON that JSON.stringify could not write. */
class Source {
  constructor(readonly text: string) {}
}

export function toJson(value) {
  if (value instanceof Source) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${toJson(item)}`)}}`;
}

const oddText = fc.oneof(
  fc.constantFrom("", " ", "\0", "a\0b", "\ud800", "😀", "%", "_", "'", "..", "a/b", "__proto__", "constructor"),
  fc.constantFrom("-1", "1e21", "0x10", "NaN", "2027-13-45", "x".repeat(257), "é".repeat(5000), "f".repeat(32)),
  fc.string({ unit: "binary" }),
);
const oddNumber = fc.constantFrom(0, -1, 0.5, 1e-9, 2 ** 31, 2 ** 47, 2 ** 53 - 1, 2 ** 53, -(2 ** 53) + 1, 1e308);
const oddSource = fc
  .constantFrom("1e999", "-0", '{"__proto__":{"a":1}}', '{"toString":1,"toJSON":1}', "[".repeat(101) + "]".repeat(101))
  .map((text) => new Source(text));
const junk = fc.oneof(oddText, oddNumber, oddSource, fc.jsonValue({ maxDepth: 2 }));
const mostly = (usual, rare, weight = 8) => fc.oneof({ arbitrary: usual, weight }, rare);

function numberIn({ type, minimum = 0, maximum = 2 ** 53 - 1 }) {
  const near = fc.nat(100).map((step) => Math.min(Math.max(minimum, 0) + step, maximum));
  return mostly(near, fc.constantFrom(minimum, maximum, type === "number" ? minimum + 0.0005 : minimum), 2);
}

/** Mostly what `schema` allows. `known` has values, by field name, that mean something to the server. */
function valuesFor(schema, known, name) {
  if (Object.hasOwn(known, name)) return mostly(fc.constantFrom(...known[name]), oddText, 12);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return fc.oneof(...choices.map((choice) => valuesFor(choice, known, name)));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  const [type] = [schema.type].flat();
  if (type === "integer" || type === "number") return numberIn({ ...schema, type });
  if (type === "boolean") return fc.boolean();
  if (type === "string") return mostly(fc.constantFrom("a", "b", "1"), oddText, 3);
  if (type === "array") return fc.array(valuesFor(schema.items, known, name), { minLength: 1, maxLength: 3 });
  if (type !== "object") return junk;
  if (!schema.properties) return fc.dictionary(oddText, oddText, { maxKeys: 2 });
  const fields = Object.entries(schema.properties).map(([key, field]) => {
    const value = valuesFor(field, known, key);
    const isUsual = schema.required?.includes(key) || key === "body";
    return [key, isUsual ? value : mostly(fc.constant(undefined), value, 3)];
  });
  return fc
    .record(Object.fromEntries(fields))
    .map((record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)));
}

/** Follows `steps` into a value, and there replaces, drops or adds something. */
function mutate(value, [step, ...steps], change) {
  const isTree = typeof value === "object" && value !== null && !(value instanceof Source);
  if (!isTree || step === undefined) return change.put;
  const entries = Object.entries(value);
  const at = step % (entries.length + 1);
  if (at === entries.length) entries.push([change.key, change.put]);
  else if (change.drop && steps.length === 0) entries.splice(at, 1);
  else entries[at][1] = mutate(entries[at][1], steps, change);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

function mutated(value) {
  const change = fc.record({ put: junk, key: oddText, drop: fc.boolean() });
  const steps = fc.array(fc.nat(), { minLength: 1, maxLength: 4 });
  return mostly(
    value,
    fc.tuple(value, steps, change).map((parts) => mutate(...parts)),
    2,
  );
}

function bodyOf(operation, known) {
  const schema = operation.requestBody?.content["application/json"].schema;
  if (!schema) return fc.constant(undefined);
  const text = mutated(valuesFor(schema, known)).map(toJson);
  const cut = fc.tuple(text, fc.nat()).map(([whole, at]) => whole.slice(0, at % whole.length));
  return mostly(text, fc.oneof(cut, junk.map(toJson), oddText));
}

const encode = (value) => encodeURIComponent((typeof value === "string" ? value : toJson(value)).toWellFormed());
const oddHeader = fc.constantFrom("", "a", "a", "x".repeat(300), "null", "gzip", "text/plain; charset=utf-16");
const headerName = fc.constantFrom("idempotency-key", "idempotency-key", "content-type", "origin", "x-auth-key");

export function requestsFor(template, operation, known) {
  const inQuery = (operation.parameters ?? []).filter((parameter) => parameter.in === "query");
  const segments = template.split("/").map((segment) => {
    const name = /^\{(\w+)\}$/.exec(segment)?.[1];
    if (!name) return fc.constant(segment);
    const usual = fc.constantFrom(...(known[name] ?? ["a"])).map(encode);
    return mostly(usual, fc.oneof(oddText.map(encode), fc.constantFrom("%", "%ff", "%2e%2e", "%25%32%46")), 20);
  });
  const properties = Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema]));
  const query = valuesFor({ type: "object", properties }, known);
  const search = (inQuery.length > 0 ? mutated(query) : mostly(query, mutated(query), 4)).map((fields) =>
    Object.entries(fields).flatMap(([key, value]) => [value].flat().map((item) => `${encode(key)}=${encode(item)}`)),
  );
  return fc.record({
    path: fc.tuple(fc.tuple(...segments), search).map(([path, pairs]) => `${path.join("/")}?${pairs.join("&")}`),
    headers: fc.dictionary(headerName, oddHeader, { maxKeys: 1 }),
    body: bodyOf(operation, known),
  });
}

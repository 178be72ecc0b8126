import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ValidationError } from "./errors.ts";

/** Returns the schema's output. */
export async function conform<T>(schema: StandardSchemaV1<unknown, T>, body: unknown): Promise<T> {
  const result = await schema["~standard"].validate(body);
  if (!result.issues) return result.value;
  const problems = result.issues.map(({ path = [], message }) => {
    const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
    return `${["body", ...keys].join(".")}: ${message}`;
  });
  throw new ValidationError(problems.join("; "));
}

import { OpenAPIHono } from "@hono/zod-openapi";
import type * as z from "zod";
import packageJson from "../../package.json" with { type: "json" };
import { paramsOf } from "./dispatch.ts";
import type { Dialect, Route } from "./route.ts";

const json = (schema: z.ZodType) => ({ "application/json": { schema } });

function rightsOf({ needs }: Route): string {
  if (needs === "nothing") return "Needs no token.";
  if (needs === "any token") return "Needs any token.";
  return needs === "admin" ? "Needs the admin token." : `Needs the \`${needs}\` scope.`;
}

/** Describes the routes by the schemas that validate them. */
export function openApiDocument(dialects: Dialect[]): object {
  const app = new OpenAPIHono();
  app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  for (const dialect of dialects) {
    const error = dialect.errorSchema.meta({ id: `${dialect.name}Error` });
    for (const route of dialect.routes) {
      const reply = dialect.replySchema(route.result);
      const status = reply || !route.path.startsWith("/api/") ? 200 : 204;
      app.openAPIRegistry.registerPath({
        method: route.method,
        path: dialect.prefixes[0] + route.path.replace(/:(\w+)/g, "{$1}"),
        tags: [dialect.name],
        summary: route.summary,
        description: rightsOf(route),
        security: route.needs === "nothing" ? [] : [{ token: [] }],
        request: {
          params: paramsOf(route.path),
          query: route.query,
          body: route.body && { content: json(route.body) },
        },
        responses: {
          [status]: { description: "Done", content: reply && json(reply) },
          default: { description: "Refused", content: json(error) },
        },
      });
    }
  }
  return app.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Sluice", version: packageJson.version, description: packageJson.description },
  });
}

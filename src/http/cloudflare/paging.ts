import { success } from "../../model/cloudflare/envelope.ts";

export function paged<T>(all: T[], page: number, perPage: number): Response {
  const result = all.slice((page - 1) * perPage, page * perPage);
  const totals = { count: result.length, total_count: all.length, total_pages: Math.ceil(all.length / perPage) };
  return Response.json({ ...success(result), result_info: { page, per_page: perPage, ...totals } });
}

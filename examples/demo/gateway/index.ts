/** `wrangler dev` gives a port to one Worker only, so this one shares it: /demo/ is the app, and the rest is Sluice. */
export default {
  fetch(request, { APP, SLUICE }) {
    const url = new URL(request.url);
    if (url.pathname === "/demo") return Response.redirect(`${url.origin}/demo/`);
    if (!url.pathname.startsWith("/demo/")) return SLUICE.fetch(request);
    url.pathname = url.pathname.slice("/demo".length);
    return APP.fetch(new Request(url, request));
  },
} satisfies ExportedHandler<{ APP: Fetcher; SLUICE: Fetcher }>;

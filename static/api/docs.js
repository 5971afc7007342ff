const box = document.getElementById("docs");

SwaggerUIBundle({
  domNode: box,
  url: box.dataset.schema,
  docExpansion: "list",
  validatorUrl: null,
  // "Try it out" runs as the user who is logged in.
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, "X-CSRFToken": box.dataset.csrf } }),
});

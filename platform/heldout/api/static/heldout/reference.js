const reference = document.getElementById("reference");

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  deepLinking: true,
  defaultModelsExpandDepth: -1,
  // By default the schema's address is sent to swagger.io.
  validatorUrl: null,
});

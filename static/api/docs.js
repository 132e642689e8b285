const domNode = document.getElementById("reference");
// Only reading can be tried from here, since a POST can spend money.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, supportedSubmitMethods: ["get"], defaultModelsExpandDepth: -1 });

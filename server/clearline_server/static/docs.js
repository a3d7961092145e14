// Swagger UI, with the key that the schema and the routes need. The key is kept nowhere.

import { authorization, get, keyProblem } from "./server.js";

const $ = (id) => document.getElementById(id);

async function show() {
  const key = $("key").value.trim();
  try {
    const response = await get("openapi.json", key);
    if (!response.ok) throw new Error(response.status === 401 ? keyProblem(key) : "The server refused this page.");
    SwaggerUIBundle({
      domNode: $("reference"),
      spec: await response.json(),
      validatorUrl: null,
      requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...authorization(key) } }),
    });
    $("ask").hidden = true;
  } catch (error) {
    $("problem").textContent = error.message;
    $("ask").hidden = false;
    $("key").focus();
  }
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  show();
};
show();

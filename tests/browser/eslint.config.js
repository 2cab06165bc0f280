// ESLint runs from the project's root, so that it sees the page's source as well as the tests.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  {
    // The tests hand functions to the page, so they name its globals too.
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  {
    files: ["src/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Text from the input must stay text." })),
      ],
    },
  },
];

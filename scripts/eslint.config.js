// Paths are relative to the repository's root, where `npm run lint` starts ESLint.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-eval": "error",
      "max-len": ["error", { code: 120 }],
      // Names from a recording must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Use textContent or append().",
        })),
      ],
    },
  },
  { files: ["lib/**"], languageOptions: { globals: globals.browser } },
  { files: ["scripts/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

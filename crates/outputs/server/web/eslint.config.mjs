import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      curly: "error",
      eqeqeq: "error",
      "max-len": ["error", { code: 100 }],
      "no-nested-ternary": "error",
      "prefer-const": "error",
      // Names come from devices, so nothing may parse a string as markup.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
      // The single file maps this one form of path to its embedded modules.
      "no-restricted-imports": ["error", { patterns: [{ regex: "^(?!\\.\\./\\w+/[\\w-]+\\.js$)" }] }],
    },
  },
  { files: ["benchmark.js"], languageOptions: { sourceType: "script" } },
];

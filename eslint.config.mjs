import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    { rules: { curly: "error", eqeqeq: "error", "no-shadow": "error", "prefer-const": "error" } },
    {
        // The page's scripts share one scope. tsc finds the names that none of them defines.
        files: ["formatter/report/page/*.js"],
        languageOptions: { sourceType: "script" },
        rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
    },
    {
        files: ["tests/**/*.mjs"],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
];

// Run from the repository's root:
//   npm ci --prefix .ci/scripts && .ci/scripts/node_modules/.bin/eslint -c .ci/scripts/eslint.config.js --max-warnings 0 internal
import js from '@eslint/js';
import globals from 'globals';

const message = 'Text must not become markup. Build elements with h from dom.js.';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: 'error',
      'no-console': 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-script-url': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
      'no-restricted-globals': ['error', 'event', 'name', 'status', 'top', 'origin', 'length', 'open', 'close'],
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment', 'srcdoc'].map((property) => ({ property, message })),
        { object: 'document', property: 'write', message },
      ],
    },
  },
];

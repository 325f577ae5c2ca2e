// vite may refuse to read a file outside the project. This one lies in a `node_modules` folder, which vitest leaves to Node.
export { default } from '../vitest.mjs';

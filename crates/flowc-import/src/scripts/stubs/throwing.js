// Stands in for a system module of the builder that flowc lacks.

/** @type {(name: string) => () => never} */
const standIn = (name) => () => {
  // A script's failure can end its path quietly, so it is logged too.
  console.error(`flowc has no ${name}`);
  throw new Error(`flowc has no ${name}`);
};

export default new Proxy({}, { get: (_, name) => standIn(String(name)) });

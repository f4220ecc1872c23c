// Stands in for the builder's system/agent. flowc has no channels: pass prompts and answers through the dictionary.
import agent from "system/agent";
export * from "system/agent";

const standIn = (name) => () => {
  // A script's failure can end its path quietly, so it is logged too.
  console.error(`flowc has no ${name}`);
  throw new Error(`flowc has no ${name}`);
};

export default new Proxy(agent, { get: (_, name) => agent[name] ?? standIn(String(name)) });

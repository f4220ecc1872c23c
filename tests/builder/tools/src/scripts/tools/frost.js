export function exec() {
  if (toolOptions.toolContext.options.context) throw new Error("it takes nothing");
}

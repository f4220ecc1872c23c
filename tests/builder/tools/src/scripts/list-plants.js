export function exec() {
  dictionary.plants = [{ plant: "dill" }, { plant: "sage" }];
}

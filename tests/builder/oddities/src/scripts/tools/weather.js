import Settings from "system/settings";

export function exec() {
  dictionary.unit = Settings.get("unit") ?? "C";
}

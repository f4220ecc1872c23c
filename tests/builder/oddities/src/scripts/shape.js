import chat, { writeThinking } from "system/chat";
import { generateUUID } from "system/tools";
// import secrets from "system/secrets";

export function exec() {
  writeThinking("Shaping");
  chat.writeOut("Shaped");
  dictionary.shape = { size: generateUUID().length };
}

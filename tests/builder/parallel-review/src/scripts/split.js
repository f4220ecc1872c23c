import agent from "system/agent";
import session from "system/session";

export function exec() {
  const article = agent.getRootAgentPrompt("editor").prompt;
  session.setSessionValue("article", article);
  dictionary.paragraphs = article.split("|").map((text) => (text ? { text } : "blank"));
}

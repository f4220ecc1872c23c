import agent from "system/agent";

export function exec(props) {
  dictionary.message = agent.getRootAgentPrompt(props.agent).prompt.trim();
}

import Agent from "system/agent";

export function exec() {
  const answers = Agent.consumeChannelResponses("french");
  const answerTo = ({ line }) => answers.find((answer) => answer.requestID === line)?.response ?? "?";
  dictionary.text = dictionary.lines.map(answerTo).join(" ");
  dictionary.left = [Agent.consumeChannelResponses("french").length, Agent.deleteChannel("french")];
}

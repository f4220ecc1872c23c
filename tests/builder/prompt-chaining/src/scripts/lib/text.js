export const lines = (text) => text.split("\n").filter((line) => line.trim());

export function table(rows) {
  return rows.map((cells) => cells.join("\t")).join("\n");
}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

export function exec(props) {
  const { horizon, safety } = props;
  dictionary.demand = Math.ceil(mean(dictionary.sales) * horizon * safety);
}

export const { debug, info, warning, error } = import.meta.host.log;

export default { debug, info, warning, error };

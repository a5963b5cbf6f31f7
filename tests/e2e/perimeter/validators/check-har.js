// Usage: node check-har.js FILE
const log = JSON.parse(require("fs").readFileSync(process.argv[2], "utf8"));
require("har-validator").har(log).catch((failure) => {
  console.error(failure.errors);
  process.exit(1);
});

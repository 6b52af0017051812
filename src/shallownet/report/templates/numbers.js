// Reading typed numbers, and writing numbers briefly.

// As many digits as tell apart a thousandth of the span, so 1000000.25 keeps its fraction.
function rounded(value, span) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(span)) + 4;
  return Number(value.toPrecision(span > 0 ? Math.min(Math.max(digits, 3), 15) || 4 : 6));
}

function written(value, span) {
  if (!Number.isFinite(value)) return "undefined";
  const short = rounded(value, span);
  const extreme = short !== 0 && (Math.abs(short) < 1e-3 || Math.abs(short) >= 1e7);
  return extreme ? short.toExponential() : String(short);
}

// A probability in percent, with two digits of it however small it is, or however close to 1.
function percentage(p) {
  const nearest = 100 * Math.min(p, 1 - p);
  if (!(nearest > 0 && nearest < 1)) return `${(100 * p).toFixed(1)}%`;
  if (nearest < 1e-4) return p < 0.5 ? "<0.0001%" : ">99.9999%";
  return `${(100 * p).toFixed(1 - Math.floor(Math.log10(nearest)))}%`;
}

// A point or a comma is the decimal mark. 1,500 could mean two things, unless the data had commas.
function typed(text, decimal) {
  const plain = text.trim().replace(/[−–]/g, "-");
  if (!plain) return { fault: "Type a number." };
  if (decimal !== "," && /^[+-]?[1-9]\d{0,2},\d{3}$/.test(plain)) {
    return { fault: `Write ${plain.replace(",", "")} or ${plain.replace(",", ".")}.` };
  }
  const value = Number(plain.replace(",", "."));
  const isNumber = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(value);
  return isNumber ? { value } : { fault: "This is not a number." };
}

// 1, 2 or 5 times a power of ten, and at most a fiftieth of the span.
function stepFor(span) {
  const power = 10 ** Math.floor(Math.log10(span / 50));
  return power * ([5, 2].find((factor) => factor * power <= span / 50) ?? 1);
}

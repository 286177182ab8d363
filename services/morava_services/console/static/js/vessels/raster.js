// Drawing a coloured surface without WebGL, which a clinic's virtual desktops often lack.

// Neighbouring triangles overlap by this much of a pixel, so that rounding opens no crack between them.
const SEAM = 1e-6;

/** 256 colours as pixels, between evenly spaced `stops`. */
export function palette(stops) {
  const channels = stops.map((stop) => [1, 3, 5].map((at) => parseInt(stop.slice(at, at + 2), 16)));
  return Int32Array.from({ length: 256 }, (_, index) => {
    const place = (index / 255.001) * (stops.length - 1);
    const [below, above] = channels.slice(Math.floor(place));
    return below.reduce(
      (pixel, low, channel) => pixel | ((low + (above[channel] - low) * (place % 1)) << (8 * channel)),
      0,
    );
  });
}

/** Unit normals at the nodes. A triangle may face either way, as in a mirrored half. */
export function normalsOf(points, triangles) {
  const normals = new Float32Array(points.length);
  for (let first = 0; first < triangles.length; first += 3) {
    const a = 3 * triangles[first],
      b = 3 * triangles[first + 1],
      c = 3 * triangles[first + 2];
    const ux = points[b] - points[a],
      uy = points[b + 1] - points[a + 1],
      uz = points[b + 2] - points[a + 2];
    const vx = points[c] - points[a],
      vy = points[c + 1] - points[a + 1],
      vz = points[c + 2] - points[a + 2];
    const x = uy * vz - uz * vy,
      y = uz * vx - ux * vz,
      z = ux * vy - uy * vx;
    for (let corner = 0; corner < 3; corner++) {
      const at = 3 * triangles[first + corner];
      const sign = normals[at] * x + normals[at + 1] * y + normals[at + 2] * z < 0 ? -1 : 1;
      normals[at] += sign * x;
      normals[at + 1] += sign * y;
      normals[at + 2] += sign * z;
    }
  }
  for (let at = 0; at < normals.length; at += 3) {
    const length = Math.hypot(normals[at], normals[at + 1], normals[at + 2]) || 1;
    for (let axis = 0; axis < 3; axis++) normals[at + axis] /= length;
  }
  return normals;
}

export class Raster {
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.depths = new Float32Array(width * height);
  }

  /** Each node has a place in pixels (`zs` grow towards the eye), a `shade` from 0 to 255 in `colours`, and a `light` up to 1. */
  draw({ xs, ys, zs, shades, lights }, triangles, colours) {
    const {
      pixels,
      depths,
      image: { width, height },
    } = this;
    pixels.fill(0);
    depths.fill(-Infinity);
    for (let first = 0; first < triangles.length; first += 3) {
      const a = triangles[first],
        b = triangles[first + 1],
        c = triangles[first + 2];
      const ax = xs[a],
        ay = ys[a],
        bx = xs[b] - ax,
        by = ys[b] - ay,
        cx = xs[c] - ax,
        cy = ys[c] - ay;
      const area = bx * cy - by * cx;
      if (!area) continue;
      const top = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0),
        bottom = Math.min(Math.floor(ay + Math.max(0, by, cy)), height - 1);
      // The weights u of b and v of c, and with them all that is drawn, change evenly along a row.
      const ux = cy / area,
        uy = -cx / area,
        vx = -by / area,
        vy = bx / area,
        wx = -ux - vx;
      const zb = zs[b] - zs[a],
        zc = zs[c] - zs[a],
        sb = shades[b] - shades[a],
        sc = shades[c] - shades[a],
        lb = lights[b] - lights[a],
        lc = lights[c] - lights[a];
      const zx = ux * zb + vx * zc,
        sx = ux * sb + vx * sc,
        lx = ux * lb + vx * lc;
      for (let y = top; y <= bottom; y++) {
        const u0 = (y - ay) * uy - ax * ux,
          v0 = (y - ay) * vy - ax * vx,
          w0 = 1 - u0 - v0;
        // The stretch of the row on which no weight is negative.
        let from = 0,
          to = width - 1;
        if (ux > 0) from = Math.max(from, -u0 / ux);
        else if (ux < 0) to = Math.min(to, -u0 / ux);
        if (vx > 0) from = Math.max(from, -v0 / vx);
        else if (vx < 0) to = Math.min(to, -v0 / vx);
        if (wx > 0) from = Math.max(from, -w0 / wx);
        else if (wx < 0) to = Math.min(to, -w0 / wx);
        if (from > to + SEAM) continue;
        const left = Math.ceil(from - SEAM) | 0,
          u = u0 + left * ux,
          v = v0 + left * vx;
        let depth = zs[a] + u * zb + v * zc,
          shade = shades[a] + u * sb + v * sc,
          light = 256 * (lights[a] + u * lb + v * lc);
        for (
          let at = y * width + left, last = y * width + ((to + SEAM) | 0);
          at <= last;
          at++, depth += zx, shade += sx, light += 256 * lx
        ) {
          if (depth <= depths[at]) continue;
          const colour = colours[shade | 0],
            lit = light | 0;
          depths[at] = depth;
          pixels[at] =
            (255 << 24) |
            ((Math.imul(colour & 0xff00ff, lit) >>> 8) & 0xff00ff) |
            ((((colour & 0xff00) * lit) >> 8) & 0xff00);
        }
      }
    }
  }
}

using Microsoft.AspNetCore.Mvc.Controllers;

[assembly: HostingStartup(typeof(Printer))]

/// <summary>Compiled into an application, this prints its endpoints and ends it before it listens.</summary>
public class Printer : IHostingStartup, IStartupFilter
{
    public void Configure(IWebHostBuilder builder) =>
        builder.ConfigureServices(services => services.AddSingleton<IStartupFilter>(this));

    public Action<IApplicationBuilder> Configure(Action<IApplicationBuilder> next) => app =>
    {
        next(app);
        var endpoints = app.ApplicationServices.GetRequiredService<EndpointDataSource>().Endpoints;
        foreach (var endpoint in endpoints.OfType<RouteEndpoint>())
        {
            if (endpoint.Metadata.GetMetadata<ISuppressMatchingMetadata>() is not null) continue;
            var methods = endpoint.Metadata.GetMetadata<IHttpMethodMetadata>()?.HttpMethods ?? ["ANY"];
            foreach (var method in methods) Console.WriteLine($"{method} /{PathOf(endpoint).Trim('/')}");
        }
        Environment.Exit(0);
    };

    /// <summary>A conventional pattern serves an action only with that action's own names in it.</summary>
    static string PathOf(RouteEndpoint endpoint)
    {
        var path = endpoint.RoutePattern.RawText;
        foreach (var (key, value) in endpoint.RoutePattern.RequiredValues)
            path = System.Text.RegularExpressions.Regex.Replace(path, $@"\{{{key}\b[^}}]*\}}", $"{value}");
        return path;
    }
}
